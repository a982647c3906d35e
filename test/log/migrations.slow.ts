import { describe, expect, it } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { freshName, type Json } from "../support/provider.ts";
import { holdAt, images, log, onFailpoint, useLoggedSource } from "./logged-source.ts";

const { api, sql, table, follow, unsettle } = useLoggedSource();

function countChunks(name: string) {
  let chunks = 0;
  onFailpoint("chunk-read", (datasource) => datasource === name && chunks++);
  return () => chunks;
}

/** Migrates a table of two rows, with a transaction for each line. `$` stands for the table's name. */
async function migrate(statements: string) {
  const name = freshName();
  await sql(`create type ${name}_mood as enum ('good');
    create table ${name} (id integer primary key, amount integer not null, code varchar(3), mood ${name}_mood, note text);
    insert into ${name} values (1, 1, 'a', 'good', 'x'), (2, 2, 'b', 'good', 'y')`);
  await api.define(name, { source: { kind: "table", connection: "erp", table: name, ...log.source } });
  const { subscription, rows } = await follow(name);
  const chunks = countChunks(name);
  for (const statement of statements.split("\n")) await sql(statement.replaceAll("$", name));
  const delivered = await api.pull(subscription);

  // A row that was not delivered again is null in a new field.
  const copy = new Map([...rows(), ...delivered].map((row) => [row.ID, row]));
  for (const { ODQ_CHANGEMODE, ODQ_ENTITYCNTR, ...row } of await api.state(name)) {
    const copied: Json = copy.get(row.ID);
    expect(Object.keys(row).map((field) => copied[field] ?? null)).toEqual(Object.values(row));
  }
  return { delivered, chunks: chunks() };
}

describe.skipIf(!hasConcurrency)("a migration in the source", () => {
  it.each([
    ["a new column", "alter table $ add extra text", 0],
    [
      "constant defaults",
      `alter table $ add region text not null default E'"E\\tU"', add tags text[] default '{a,"b c"}'`,
      2,
    ],
    [
      "two new columns, with a write between",
      "alter table $ add a boolean default true; update $ set amount = 5 where id = 1; alter table $ add b bytea default 'b'",
      3,
    ],
    [
      "a default that one row does not keep",
      "alter table $ add region text default 'EU'; update $ set region = null where id = 1",
      3,
    ],
    [
      "two renames, with a write between",
      "alter table $ rename note to a; update $ set a = 'z' where id = 1; alter table $ rename a to b",
      1,
    ],
    [
      "columns that swap their names",
      "update $ set note = 'z' where id = 1; alter table $ rename note to a; alter table $ rename code to note; alter table $ rename a to code",
      1,
    ],
    ["a widening", "alter table $ alter code type text; update $ set code = 'longer' where id = 1", 1],
    [
      "a drop",
      "update $ set note = 'z' where id = 1; alter table $ drop code; update $ set note = 'w' where id = 1",
      2,
    ],
    [
      "a drop and a new column of another type, with writes around them",
      "update $ set amount = 5 where id = 1; alter table $ drop note, add paid boolean; update $ set paid = true where id = 1",
      2,
    ],
    ["a new label", "alter type $_mood add value 'bad'\nupdate $ set mood = 'bad' where id = 1", 1],
    [
      "constraints and indexes",
      "alter table $ alter code set not null, alter amount drop not null, add unique (note)",
      0,
    ],
    ["a rewrite that alters no column", "vacuum full $", 0],
  ])("needs no read for %s", async (_title, statements, changes) => {
    const { delivered, chunks } = await migrate(statements);
    expect([delivered.length, chunks]).toEqual([changes, 0]);
  });

  it.each([
    ["a widening that computes its values", "alter table $ alter amount type bigint using amount * 100"],
    ["a volatile default", "alter table $ add luck float8 default random()"],
    ["a generated column", "alter table $ add twice integer generated always as (amount * 2) stored"],
    ["a renamed label", "alter type $_mood rename value 'good' to 'fine'"],
    [
      "a column that is replaced by one of its name",
      "update $ set note = 'old' where id = 1; alter table $ drop note; alter table $ add note text default 'new'",
    ],
    [
      "a column in the middle that is replaced by one of its name",
      "alter table $ drop code; alter table $ add code varchar(3)",
    ],
    [
      "a write to a new column while it had the name of a dropped one",
      "alter table $ drop note; alter table $ add note text; update $ set note = 'new' where id = 1; alter table $ rename note to remark",
    ],
    [
      "a write to a dropped column while it had the name of a new one",
      "alter table $ rename note to remark; update $ set remark = 'brief' where id = 1; alter table $ drop remark; alter table $ add remark text",
    ],
    [
      "a column that came and went",
      "alter table $ add a text; update $ set a = 'old'; alter table $ drop a; alter table $ add a text default 'new'",
    ],
    [
      "a swap of tables",
      "create table $_new (like $ including all); insert into $_new select id, 7 from $; drop table $; alter table $_new rename to $",
    ],
  ])("reads the table after %s", async (_title, statements) => {
    const { delivered, chunks } = await migrate(statements);
    expect(chunks).toBeGreaterThan(0);
    expect(JSON.stringify(delivered)).not.toContain("old");
  });

  it("gives a default to no row that has been set to null before its turn", async () => {
    const name = await table("id integer primary key", "select generate_series(1, 20000)", log);
    const { subscription } = await follow(name);
    await sql(`alter table ${name} add region text default 'EU'; update ${name} set region = null where id = 9999`);
    const delivered = await api.pull(subscription);
    expect([
      images(
        delivered.filter(({ ID }) => ID === 9999),
        "REGION",
      ),
      delivered.length,
    ]).toEqual(["U9999:EU U9999:null", 20_001]);
  });

  it("fails no table whose column is renamed again while the capture looks at it", async () => {
    const name = await table("id integer primary key, note text", "values (1, 'a')", log);
    const subscriber = await follow(name);
    const [hold, chunks] = [holdAt("described", name), countChunks(name)];
    await sql(`alter table ${name} rename note to first; update ${name} set first = 'b'`);
    await hold.reached;
    await sql(`alter table ${name} rename first to second; update ${name} set second = 'c'`);
    hold.release();
    expect([images(await subscriber.catchUp(), "NOTE"), chunks()]).toEqual(["U1:b U1:c", 0]);
  });

  it.each([
    ["uuid", "md5(n::text)::uuid"],
    ["text", String.raw`E'"\t\\é''' || n`],
    ["char(4)", "n"],
    ["numeric", "n / 7.0"],
    ["timestamptz", "'0002-01-01 BC'::timestamptz + n * interval '200.5 days'"],
    ["bytea", "int4send(n)"],
    ["integer[]", "array[n, null]"],
    ["money", "n"],
  ])("heals a table whose key is of the type %s with just what it lacks", async (type, value) => {
    const name = await table(
      `id ${type} primary key, n integer`,
      `select ${value}, n from generate_series(1, 700) as n`,
      log,
    );
    const subscriber = await follow(name);
    await sql(`create table ${name}_new (like ${name}); insert into ${name}_new select * from ${name} where n <> 600;
      drop table ${name}; alter table ${name}_new rename to ${name}; alter table ${name} add primary key (id)`);
    expect(await subscriber.catchUp()).toMatchObject([{ ODQ_CHANGEMODE: "D" }]);
  });

  it("deletes a stored key that its column can no longer hold", async () => {
    await sql("create type size as enum ('s', 'm')");
    const subscriber = await follow(await table("id size primary key", "values ('s'), ('m')", log));
    await sql("alter type size rename value 's' to 'small'");
    expect(images(await subscriber.catchUp(), "ID")).toBe("Csmall:small Ds");
  });

  it("keeps a row whose key its field has trimmed", async () => {
    const fields = [{ name: "ID", type: "CHAR", length: 5, key: true }];
    const name = await table("id text primary key", "values ('a ')", { ...log, fields });
    const subscriber = await follow(name);
    await unsettle(name);
    expect([await subscriber.catchUp(), subscriber.rows()]).toEqual([[], [{ ID: "a" }]]);
  });
});
