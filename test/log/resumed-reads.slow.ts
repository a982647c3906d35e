import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { hasConcurrency, queryOnce } from "../support/database.ts";
import { freshName } from "../support/provider.ts";
import { holdAt, log, useLoggedSource } from "./logged-source.ts";

const { api, sql, follow, logStored } = useLoggedSource();

/** Tables that cannot be read by a key. `$` stands for the name. */
const kinds = {
  "a table without a key": ["create table $ (n integer, status text); alter table $ replica identity full", true],
  "a table whose log has only inserts": ["create table $ (n integer, status text)", true],
  "an unlogged table": ["create unlogged table $ (n integer primary key, status text)", false],
  "a table with a deferrable key": ["create table $ (n integer primary key deferrable, status text)", false],
  "a partitioned table": [
    `create table $ (n integer, status text) partition by range (n);
     create table $_0 partition of $ for values from (0) to (400); create table $_1 partition of $ default`,
    true,
  ],
} as const;

/** Starts the first read of 3,000 rows, and holds it once two chunks with about 2,500 of them are stored. */
async function reading(kind: keyof typeof kinds, before = "select") {
  const [name, [create, rowIds]] = [freshName(), kinds[kind]];
  const run = async (statements: string) => {
    // A vacuum cannot share a transaction.
    for (const statement of statements.split(/(vacuum[^;]*)/)) await sql(statement.replaceAll("$", name));
  };
  await run(`${create}; insert into $ select generate_series(1, 3000), 'a'; ${before}`);
  const hold = holdAt("chunk-read", name, 2);
  const source = { kind: "table", connection: "erp", table: name, rowIds, ...log.source };
  await api.define(name, { deltaProcess: "ABR", source });
  await hold.reached;
  /** Waits for the end of the read. The rows must then be those of the table, but for a mark. */
  async function finished() {
    const rows = (await follow(name)).rows();
    const expected = await sql(`select n || status as line from ${name}`);
    expect(rows.map(({ N, STATUS }) => Math.abs(N) + STATUS).sort()).toEqual(expected.map(({ line }) => line).sort());
    return rows;
  }
  return { name, run, finished };
}

/** Turns the stored row 12 into -12. A read from the start would mend that. */
const mark = (name: string) =>
  queryOnce(
    api.database.url,
    `update odp.state set line = '-' || line
     where datasource_id = (select id from odp.datasources where name = '${name}') and line ~ E'^12\\t' returning key`,
  );

describe.skipIf(!hasConcurrency)("a read by pages goes on where it was after a restart", () => {
  const writes = `update $ set status = 'b' where n % 5 = 0; delete from $ where n % 7 = 0; vacuum $;
    insert into $ select generate_series(4000, 4999), 'c'`;

  it.each([
    ...Object.keys(kinds).map((kind) => [`${kind}, while rows come, change and go`, kind, writes, undefined]),
    [
      "when a new row takes a free place among those that were read",
      "a table whose log has only inserts",
      "insert into $ values (4000, 'a')",
      "delete from $ where n = 2; vacuum $",
    ],
    [
      "when the log has deleted the unread equal of a row that was read",
      "a table without a key",
      "delete from $ where ctid = (select max(ctid) from $)",
      "insert into $ values (1, 'a')",
    ],
    [
      "when the log has brought a second row for a key, and not its deletion",
      "a table with a deferrable key",
      "set constraints all deferred; insert into $ values (3, 'x'); delete from $ where status = 'x'",
    ],
    [
      "when a partition that was read through has grown by many pages",
      "a partitioned table",
      "insert into $ select n % 399 + 13, repeat('x', 1900) from generate_series(1, 2000) as n where n % 399 < 380",
    ],
    [
      "when a row has moved to an earlier place",
      "an unlogged table",
      "update $ set status = 'b' where n between 1450 and 1460",
      "delete from $ where n between 100 and 150; vacuum $",
    ],
  ])("%s", async (_title, kind, meanwhile, before) => {
    const { name, run, finished } = await reading(kind as never, before);
    await api.server.stop();
    await run(meanwhile!);
    expect(await mark(name)).toHaveLength(1);
    await api.start();
    expect((await finished()).filter(({ N }) => N === -12)).toHaveLength(1);
  });

  it("unless the table was rewritten, which gives other rows the same places", async () => {
    const { run, finished } = await reading("a table whose log has only inserts");
    await api.server.stop();
    await run("delete from $ where n = 2; vacuum full $");
    await api.start();
    expect(await finished()).toHaveLength(2999);
  });

  it("and reads a foreign partition again", async () => {
    const name = freshName();
    await sql(`create extension file_fdw; create server files foreign data wrapper file_fdw;
      create table ${name} (n integer) partition by range (n); create table ${name}_0 partition of ${name} default;
      create foreign table ${name}_1 partition of ${name} for values from (1) to (9) server files options (program 'seq 3')`);
    const hold = holdAt("chunk-written", name, 1);
    const source = { kind: "table", connection: "erp", table: name, rowIds: true, ...log.source };
    await api.define(name, { deltaProcess: "ABR", source });
    await hold.reached;
    await Promise.all([api.server.stop(), setTimeout(300).then(hold.release)]);
    expect(await queryOnce(api.database.url, "select from odp.log_chunks where pages is null")).toHaveLength(1);
    await sql(`alter foreign table ${name}_1 options (set program 'seq 2 4')`);
    await api.start();
    expect(
      (await follow(name))
        .rows()
        .map(({ N }) => N)
        .sort(),
    ).toEqual([2, 3, 4]);
  });

  it("through any writes and any number of restarts", { timeout: 300_000 }, async () => {
    const some = fc.tuple(fc.integer({ min: 2, max: 40 }), fc.nat(1)).map(([step, rest]) => `n % ${step} = ${rest}`);
    const write = fc.oneof(
      { weight: 3, arbitrary: some.map((rows) => `update $ set status = status || 'b' where ${rows}`) },
      { weight: 3, arbitrary: some.map((rows) => `delete from $ where ${rows} and hashtid(ctid) % 2 = 0`) },
      {
        weight: 3,
        arbitrary: some.map((rows) => `insert into $ select * from $ where ${rows} on conflict do nothing`),
      },
      some.map((rows) => `update $ set n = n where ${rows}`),
      fc.constantFrom("vacuum $", "vacuum full $"),
    );
    const writes = fc.array(write, { minLength: 1, maxLength: 3 }).map((statements) => statements.join(";"));
    const restarts = fc.array(fc.tuple(writes, writes), { minLength: 1, maxLength: 3 });
    // ON CONFLICT cannot serve a deferrable key.
    const kind = fc.constantFrom(...Object.keys(kinds).filter((title) => !title.includes("deferrable")));
    const property = fc.asyncProperty(kind, restarts, async (kind, restarts) => {
      const { name, run, finished } = await reading(kind as never);
      for (const [at, [whileReading, whileStopped]] of restarts.entries()) {
        await run(whileReading);
        await logStored();
        await api.server.stop();
        // The new rows make sure that two more chunks follow.
        await run(`${whileStopped}; insert into $ select generate_series(1, 1000) + ${10_000 * (at + 1)}, 'c'`);
        const hold = at < restarts.length - 1 ? holdAt("chunk-read", name, 1) : undefined;
        await api.start();
        await hold?.reached;
      }
      await finished();
    });
    await fc.assert(property, { seed: 27, numRuns: 6, endOnFailure: true });
  });
});
