import { describe, expect, test } from "vitest";
import { eventually, useReplication } from "../loader/replicated.ts";
import { hasConcurrency } from "../support/database.ts";
import { dumpOf, ownDatabase, ownService } from "./own-service.ts";

const { api, odp, source, sourceUrl, target, targetUrl, replicate, tryTo, rows, follow, expectEqual } =
  useReplication();

const items =
  "create table item (id integer primary key, name text); insert into item values (1, 'a'), (2, 'b'), (3, 'c')";
const replications = async (verb: string) =>
  expect(await odp.run(["replications", verb, "erp"])).toMatchObject({ code: 0 });

describe.runIf(hasConcurrency)("a pause", { timeout: 120_000 }, () => {
  test.for(["log", "trigger", "compare"])(
    "leaves nothing in the source under %s, and a follower then gets only what differs",
    async (method) => {
      await source(items);
      await replicate("--method", method, "--update", "history");
      const follower = follow("--wait", "1");
      await replications("pause");
      await api.restart();
      expect(await dumpOf(sourceUrl())).not.toMatch(/odp_|PUBLICATION|TRIGGER/);
      expect(await source("select from pg_replication_slots where database = current_database()")).toEqual([]);
      expect(await api.get("/v1/replications/erp")).toMatchObject({
        flags: ["paused"],
        log: null,
        tables: [{ status: "paused" }],
      });
      expect(await api.get("/metrics")).toContain('odp_replication_paused{replication="erp"} 1');
      expect(await tryTo()).toMatchObject({ code: 1, stderr: expect.stringContaining("is paused") });

      await source(`alter table item set unlogged; update item set name = 'x' where id = 1; delete from item where id = 2;
      alter table item set logged; create table later (id integer primary key); insert into later values (1)`);
      await replications("resume");
      await eventually(() => target("select from pg_tables where tablename = 'later'")).toHaveLength(1);
      await source("insert into item values (4, 'd')");
      await eventually(() => rows("select name, odp_valid_to is null from item")).toEqual([
        "a false",
        "b false",
        "c true",
        "d true",
        "x true",
      ]);
      expect(follower.output.stdout).not.toMatch(/init request \d+ into public.item/);
    },
  );

  test("stores first what the log still holds, and follows renames from while it lasted", async () => {
    await source(items);
    await replicate("--update", "history");
    await source("update item set name = 'x' where id = 1; update item set name = 'y' where id = 1");
    await replications("pause");
    await source("alter table item rename name to title; alter table item rename to items");
    await replications("resume");
    await replicate();
    expect(await rows("select title from items where id = 1")).toEqual(["a", "x", "y"]);
  });

  test("lets the source be dropped and made again", async () => {
    const [erp, other] = [await ownDatabase(), await ownDatabase()];
    await erp.sql(items);
    const service = await ownService(erp.url);
    const run = (...words: string[]) => service.odp.run(words);
    await run("replicate", "erp", "--to", targetUrl());
    await run("replications", "pause", "erp");
    const [{ name }] = await erp.sql("select current_database() as name");
    await other.sql(`drop database ${name}`);
    expect((await run("replications", "resume", "erp")).code).not.toBe(0);
    expect((await service.api.get("/v1/replications/erp")).flags).toEqual(["paused"]);
    await other.sql(`create database ${name}`);
    await erp.sql(`${items}; update item set name = 'new' where id = 1`);
    expect(await run("replications", "resume", "erp")).toMatchObject({ code: 0 });
    expect((await run("replicate", "erp", "--to", targetUrl())).stdout).toMatch(/Loaded delta .*: 1 row/);
    expect(await rows("table item")).toEqual(["1 new", "2 b", "3 c"]);
  });

  test("says so if another DataSource keeps the slot, and outlasts a change of the settings", async () => {
    await source(`${items}; create table own (id integer primary key)`);
    await replicate("--tables", "item");
    await api.define("ZOWN", { source: { kind: "table", connection: "erp", table: "own", delta: { method: "log" } } });
    expect(await odp.run(["replications", "pause", "erp"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("is still in the source"),
    });
    await eventually(() => source("select prrelid::regclass::text as name from pg_publication_rel")).toEqual([
      { name: "own" },
    ]);
    await api.ok("DELETE", "/v1/datasources/ZOWN");
    await odp.run(["replicate", "erp", "--tables", "*"]);
    expect(await api.get("/v1/replications/erp")).toMatchObject({ flags: ["paused"], log: null });
    await replications("resume");
    await replicate();
    await expectEqual("item", "own");
  });
});
