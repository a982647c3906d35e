import { readFileSync } from "node:fs";
import { DuckDBInstance } from "@duckdb/node-api";
import { describe, expect, test } from "vitest";
import { eventually, useReplication } from "../loader/replicated.ts";
import { hasConcurrency } from "../support/database.ts";
import { temporaryFolder } from "../support/processes.ts";
import { dumpOf, filesIn, ownDatabase, ownService, textIn } from "./own-service.ts";

const { api, odp, source, target, targetUrl, replicate, tryTo, rows, follow } = useReplication();

const people = `
  create table person (id integer primary key, name text, iban text default 'SECRET-default', note text);
  create table visit (place text, card text); alter table visit replica identity full;
  insert into person select n, 'name ' || n, 'SECRET-' || n from generate_series(1, 3000) as n;
  insert into visit values ('here', 'SECRET-a'), ('here', 'SECRET-b')`;
const secrets = ["--exclude", "public.person.iban", "public.visit.card"];

async function withOwnService() {
  const erp = await ownDatabase();
  await erp.sql(people);
  const service = await ownService(erp.url);
  const lake = temporaryFolder();
  const run = (...flags: string[]) => service.odp.run(["replicate", "erp", ...flags]);
  const targets = [[targetUrl()], [targetUrl(), "--schema", "history", "--update", "history"], [lake]];
  return {
    ...service,
    targets,
    erp,
    run,
    async loadAll(...flags: string[]) {
      for (const to of targets) {
        const { code, stderr } = await run("--to", ...to, ...flags);
        expect(code, stderr).toBe(0);
      }
    },
    /** The places that hold an excluded value. */
    async leaks() {
      const places = {
        database: await dumpOf(service.database.url),
        folders: textIn(service.folder),
        log: service.log(),
        target: await dumpOf(targetUrl()),
        lake: textIn(lake),
      };
      return Object.entries(places).flatMap(([place, text]) => (text.includes("SECRET") ? place : []));
    },
  };
}

describe.runIf(hasConcurrency)("an excluded column", { timeout: 120_000 }, () => {
  test.for(["log", "trigger", "compare"])(
    "is stored nowhere under %s, through renames and new columns",
    async (method) => {
      const { erp, loadAll, leaks, api } = await withOwnService();
      await loadAll(...secrets, "--method", method);
      for (const statement of [
        "update person set iban = 'SECRET-new', name = 'other' where id < 3; insert into visit values ('there', 'SECRET-c')",
        `update person set iban = 'SECRET-x' where id = 3; alter table person rename iban to account;
       insert into person values (0, 'zero', 'SECRET-0'); alter table person add age integer default 7`,
        `alter table person rename account to swap; alter table person rename note to account; alter table person rename swap to note;
       update person set note = 'SECRET-y', account = 'plain' where id = 4; delete from visit where card = 'SECRET-a'`,
        "alter table person rename to people; update people set note = 'SECRET-z', age = 8 where id = 5",
      ]) {
        await erp.sql(statement);
        await loadAll();
      }
      expect(await leaks()).toEqual([]);
      expect(await rows("select id, name, age from people where id in (0, 1, 5)")).toEqual([
        "0 zero 7",
        "1 other 7",
        "5 name 5 8",
      ]);
      expect(await rows("table visit")).toEqual(["here", "there"]);
      expect((await api.get("/v1/replications/erp")).tables[0].excludedColumns).toContain("note");
    },
  );

  test("loses its stored values when it is excluded later, also in queued changes, snapshots and error stacks", async () => {
    const { erp, loadAll, leaks, api, run } = await withOwnService();
    await loadAll();
    await target("alter table person add check (id <> 1 or name = 'name 1')");
    await erp.sql("update person set name = 'rejected' where id = 1");
    expect(await run("--to", targetUrl(), "--keep-going")).toMatchObject({ code: 3 });
    const [waiting, unread] = [
      await api.subscribe("ERP_PERSON", { initialData: false }),
      await api.subscribe("ERP_PERSON", { process: "2" }),
    ];
    await api.open(unread);
    await api.ok("POST", "/v1/datasources/ERP_VISIT/requests");
    await erp.sql(
      "update person set name = 'changed', iban = 'SECRET-later' where id = 2; delete from person where id = 3",
    );
    await api.open(waiting);
    expect(await leaks()).toEqual(["database", "target", "lake"]);
    const [digest] = await rows("select min(odp_row) from history.visit");

    expect(await run(...secrets)).toMatchObject({ code: 0 });
    expect(await leaks()).toEqual(["target", "lake"]);
    expect(await run("--to", targetUrl(), "--keep-going")).toMatchObject({ code: 3 });
    expect(await rows("select change from odp_load_errors")).toHaveLength(1);
    expect(JSON.stringify(await target("table odp_load_errors"))).not.toContain("SECRET");
    await target("alter table person drop constraint person_check");
    await loadAll();
    expect(await leaks()).toEqual([]);
    expect(await rows("select id, name from person where id < 4")).toEqual(["1 rejected", "2 changed"]);
    expect(await rows("select name from history.person where id = 2")).toEqual(["changed", "name 2"]);
    expect(await rows("select count(*) from history.visit")).toEqual(["4"]);
    expect(await dumpOf(targetUrl())).not.toContain(digest);
    expect(await api.pull(waiting)).toMatchObject([
      { ID: 2, NAME: "changed" },
      { ID: 3, ODQ_CHANGEMODE: "D" },
    ]);
    expect(await api.pull(unread)).toHaveLength(2999);
  });

  test("loses its stored values while the source is not read", async () => {
    const { loadAll, leaks, odp, run, targets } = await withOwnService();
    await loadAll();
    await odp.run(["replications", "pause", "erp"]);
    expect(await run(...secrets)).toMatchObject({ code: 0 });
    expect(await leaks()).toEqual(["target", "lake"]);
    for (const to of targets) expect(await run("--to", ...to)).toMatchObject({ code: 1 });
    expect(await leaks()).toEqual([]);
    await odp.run(["replications", "resume", "erp"]);
    await loadAll();
    expect(await rows("select place from history.visit where odp_valid_to is null")).toEqual(["here", "here"]);
    expect(await run("--to", targetUrl(), "--verify")).toMatchObject({ code: 0 });
  });

  test("loses its values in the kept copy of a table that the source has dropped", async () => {
    const { erp, loadAll, leaks, run } = await withOwnService();
    await loadAll();
    await target("alter table visit add check (place <> 'there')");
    await erp.sql("insert into visit values ('there', 'SECRET-rejected')");
    expect(await run("--to", targetUrl(), "--keep-going")).toMatchObject({ code: 3 });
    const [digest] = await rows("select min(odp_row) from history.visit");
    const [rejected] = await rows("select key::json ->> 0 from odp_load_errors");
    await erp.sql("create table other (id integer primary key); drop table person, visit");
    await loadAll(...secrets);
    expect(await leaks()).toEqual([]);
    expect(await dumpOf(targetUrl())).not.toMatch(new RegExp(`${digest}|${rejected}`));
    expect(await rows("select count(name) from person")).toEqual(["3000"]);
    expect(await rows("select place from history.visit where odp_valid_to is null")).toEqual(["here", "here"]);
  });

  test("is named while a view keeps it in the copy of a dropped table, and the other tables go on", async () => {
    await source(people);
    await replicate();
    await target("create view accounts as select iban from person");
    await source("drop table person; insert into visit values ('there')");
    const { code, stderr } = await tryTo("--exclude", "public.person.iban");
    expect([code, stderr]).toEqual([1, expect.stringMatching(/copy of public.person still has excluded.*accounts/)]);
    expect(await rows("select count(*) from visit")).toEqual(["3"]);
    await target("drop view accounts");
    await replicate();
    expect(await rows("select to_jsonb(person) ? 'iban' from person limit 1")).toEqual(["false"]);
  });

  test("is in no message, even if its values could not be read", async () => {
    const { erp, loadAll, leaks } = await withOwnService();
    await erp.sql("update person set iban = 'SECRET' || repeat('x', 50000000) where id = 1");
    await loadAll(...secrets);
    await erp.sql("update person set name = 'changed', iban = 'SECRET-short' where id = 1");
    await loadAll();
    expect(await rows("select name from person where id = 1")).toEqual(["changed"]);
    expect(await leaks()).toEqual([]);
  });

  test.for(["ndjson", "csv", "parquet"])("leaves the other values of %s files as they are", async (format) => {
    await source(`create table item (id integer primary key, a text, secret text, b text);
      insert into item values (1, E'"SECRET":"x",\\n', E'hidden,"\\n\\\\', null), (2, '', null, 'é,')`);
    const [lake, clean] = [temporaryFolder(), temporaryFolder()];
    await replicate("--to", lake, "--format", format);
    await replicate("--to", lake, "--exclude", "public.item.secret");
    await replicate("--to", clean, "--format", format);
    const read = async (folder: string) => {
      const path = filesIn(folder)
        .sort()
        .find((path) => path.endsWith(format))!;
      if (format !== "parquet") return readFileSync(path, "utf8");
      const duck = await (await DuckDBInstance.create()).connect();
      return (await duck.runAndReadAll(`from '${path}'`)).getRowObjectsJson();
    };
    expect(await read(lake)).toEqual(await read(clean));
  });

  test("takes the values of its earlier types out of a history", async () => {
    await source("create table item (id integer primary key, code text); insert into item values (1, 'SECRET')");
    await replicate("--update", "history");
    await source("alter table item alter code type integer using 0");
    await replicate();
    expect(await dumpOf(targetUrl())).toContain("SECRET");
    await replicate("--exclude", "public.item.code");
    expect(await dumpOf(targetUrl())).not.toContain("SECRET");
  });

  test("is not let in again by an older command line", async () => {
    await source(people);
    await replicate(...secrets);
    const { stderr } = await replicate("--exclude", "public.visit.card");
    expect(stderr).toContain("public.person.iban stays excluded");
    expect(await dumpOf(targetUrl())).not.toContain("SECRET");
  });

  test("is removed under a follower from a table that has an earlier prefix", async () => {
    await source(people);
    await odp.run(["replicate", "erp"]);
    await follow("--wait", "1", "--prefix", "NEW_").printed(/visit/);
    await odp.run(["replicate", "erp", "--exclude", "public.person.iban"]);
    await eventually(() => rows("select to_jsonb(person) ? 'iban' from person limit 1")).toEqual(["false"]);
  });

  test("is removed under a follower, and comes back with its values once it is let in again", async () => {
    await source(people);
    const follower = follow("--wait", "1");
    await follower.printed(/visit/);
    await odp.run(["replicate", "erp", ...secrets]);
    await eventually(() => dumpOf(targetUrl())).not.toContain("SECRET");
    expect((await odp.run(["replicate", "erp", "--exclude", "", "--force"])).stderr).toContain(
      "public.person.iban is no longer excluded",
    );
    await eventually(() => rows("select to_jsonb(person) ->> 'iban' from person where id = 1")).toEqual(["SECRET-1"]);
  });
});

describe.runIf(hasConcurrency)("a pattern", () => {
  test.for([
    ["public.person.id", "public.person.id is part of the primary key"],
    ["*.*.i*", "public.person.id is part of the primary key"],
    ["public.person.ibna", "Nothing in erp matches the exclusion public.person.ibna"],
    ["person.iban", "schema.table.column for a column"],
    ["public.persons", "Nothing in erp matches"],
  ])("such as %s is refused before anything is stored", async ([pattern, message]) => {
    await source(people);
    expect(await tryTo("--exclude", pattern!)).toMatchObject({ code: 4, stderr: expect.stringContaining(message!) });
    expect((await api.call("GET", "/v1/replications/erp")).status).toBe(404);
  });

  test("with a wildcard is named while it matches nothing, and holds for what comes later", async () => {
    await source("create table person (id integer primary key)");
    expect((await replicate("--exclude", "*.*.ssn")).stderr).toContain("The pattern *.*.ssn matches nothing so far");
    await source(
      "alter table person add ssn text; insert into person values (1, 'SECRET'); create table other as table person",
    );
    expect((await replicate()).stderr).not.toContain("matches nothing");
    expect(await dumpOf(targetUrl())).not.toContain("SECRET");
    expect(await rows("table other")).toEqual(["1"]);
  });

  test("that is stored already may outlive its table", async () => {
    await source(people);
    await replicate("--exclude", "public.visit");
    await source("drop table visit");
    await replicate("--exclude", "public.visit", "public.person.iban");
    expect((await api.get("/v1/replications/erp")).unmatched).toEqual([]);
  });
});
