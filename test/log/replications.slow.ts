import { afterEach, describe, expect, it } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import type { Json } from "../support/provider.ts";
import { eventually, useLoggedSource } from "./logged-source.ts";

const { api, sql, follow, slots, published, replicate } = useLoggedSource();

const byTable = (replication: Json, member: string) =>
  Object.fromEntries(replication.tables.map((table: Json) => [`${table.schema}.${table.table}`, table[member]]));

afterEach(async () => {
  await api.call("DELETE", "/v1/replications/shop?force");
  await sql("drop schema public cascade; drop schema if exists sales cascade; create schema public");
});

describe.skipIf(!hasConcurrency)("a replication", () => {
  it("names each table's DataSource, also for long, mixed-case and clashing names", async () => {
    const long = "a_very_long_name_that_goes_on_and_on";
    const names = ["orders", '"Orders"', `${long}_1`, `${long}_2`, "sales.orders", "sales__orders", '"注文"', "taken"];
    await sql(`create schema sales; ${names.map((name) => `create table ${name} (id integer primary key)`).join(";")}`);
    await api.define("SHOP_TAKEN", { fields: [{ name: "ID", type: "INT4" }] });
    const named = byTable(await replicate({ method: "compare" }), "datasource");
    expect(named).toMatchObject({ "public.orders": "SHOP_ORDERS", "sales.orders": "SHOP_SALES__ORDERS" });
    expect(named["public.taken"]).toMatch(/^SHOP_TAKEN_[0-9A-F]{6}$/);
    expect(new Set(Object.values(named)).size).toBe(names.length);

    const narrowed = await replicate({ method: "compare", tables: ["public.*"], exclude: ["*_1", "taken"] });
    expect(narrowed.tables).toHaveLength(5);
    expect(named).toMatchObject(byTable(narrowed, "datasource"));
    expect((await api.call("GET", "/v1/datasources/SHOP_SALES__ORDERS")).status).toBe(404);
  });

  it("keeps tables without a key equal, duplicates included, and removes all that it made", async () => {
    await sql(`create table plain (a integer, b text); create table identified (a integer, b text, c integer generated always as (a * 2) stored);
      alter table identified replica identity full`);
    const both = (statement: string) =>
      sql(["plain", "identified"].map((name) => statement.replaceAll("$", name)).join(";"));
    await both(`insert into $ values (1, 'x'), (1, 'x'), (1, 'x'), (null, E'"\\t\\\\ é')`);
    await replicate();
    const subscribers = [await follow("SHOP_PLAIN"), await follow("SHOP_IDENTIFIED")];
    expect(byTable(await api.get("/v1/replications/shop"), "method")).toEqual({
      "public.plain": "log+compare",
      "public.identified": "log",
    });

    await both(
      "insert into $ values (1, 'x'), (2, null); delete from $ where ctid = '(0,1)'; update $ set a = 3 where a is null",
    );
    for (const subscriber of subscribers) {
      expect((await subscriber.catchUp()).filter((row) => row.ODQ_CHANGEMODE === "D")).toContainEqual(
        expect.objectContaining({ A: null, B: '"\t\\ é' }),
      );
      expect(
        subscriber
          .rows()
          .map(({ A }) => A)
          .sort(),
      ).toEqual([1, 1, 1, 2, 3]);
    }

    expect((await api.call("DELETE", "/v1/replications/shop")).body.code).toBe("has-subscriptions");
    expect([(await slots()).length, await published()]).toEqual([1, ["identified", "plain"]]);
    await api.ok("DELETE", "/v1/replications/shop?force");
    expect([await slots(), await sql("select from pg_publication")]).toEqual([[], []]);
    expect((await api.call("GET", "/v1/datasources/SHOP_PLAIN")).status).toBe(404);
  });

  it("follows added, widened, renamed and dropped columns, and loses no change on the way", async () => {
    await sql(
      "create table orders (id integer primary key, amount integer, note varchar(3), old text); insert into orders values (1, 1, 'a', 'o'), (2, 2, 'b', 'o')",
    );
    await replicate();
    const subscriber = await follow("SHOP_ORDERS");
    await sql("update orders set amount = 10 where id = 1");
    await sql(`update orders set amount = 11 where id = 1;
      alter table orders add region text not null default 'EU', alter amount type bigint, alter note type text, drop old;
      alter table orders rename note to remark; update orders set amount = 5000000000, remark = 'longer' where id = 1`);
    const delivered = await api.pull(subscriber.subscription);
    expect(delivered.map(({ ID, AMOUNT }) => `${ID}:${AMOUNT}`)).toEqual(["1:10", "1:11", "1:5000000000", "2:2"]);
    expect(delivered.slice(2)).toMatchObject([
      { NOTE: "longer", REGION: "EU" },
      { NOTE: "b", REGION: "EU" },
    ]);
    expect(delivered[3]).not.toHaveProperty("OLD");
  });

  it("has no lag for a table that was compared until it got a key", async () => {
    await sql("create table late (id integer not null); insert into late values (1); update late set id = 2");
    await replicate();
    const { subscription } = await follow("SHOP_LATE");
    await sql("alter table late add primary key (id)");
    await api.get("/v1/replications/shop?refresh=true");
    for (const _ of [1, 2, 3]) await api.pull(subscription);
    await eventually(async () => (await api.get("/v1/replications/shop")).tables).toMatchObject([
      { method: "log", lagSeconds: 0 },
    ]);
  });

  it("flags a table that fails, and goes on with the others", async () => {
    await sql(
      "create table good (id integer primary key); create table bad (id text primary key); insert into bad values (repeat('x', 2000))",
    );
    await replicate();
    await follow("SHOP_GOOD");
    const replication = await api.get("/v1/replications/shop");
    expect(replication).toMatchObject({ flags: ["failing"], error: null });
    expect(byTable(replication, "status")).toEqual({ "public.bad": "failed", "public.good": "ready" });
    expect(byTable(replication, "error")["public.bad"]).toMatch(/key over the limit/);
  });

  it("serves a source without a log by triggers, and compares its tables without a key", async () => {
    await sql("create table keyed (id integer primary key); create table bare (id integer)");
    expect(byTable(await replicate({ method: "trigger" }), "method")).toEqual({
      "public.bare": "compare",
      "public.keyed": "trigger",
    });
    const subscribers = [await follow("SHOP_KEYED"), await follow("SHOP_BARE")];
    await sql("insert into keyed values (1), (2); insert into bare values (1), (1)");
    for (const subscriber of subscribers) expect(await subscriber.catchUp()).toHaveLength(2);
    expect((await replicate({ method: "trigger" })).tables).toHaveLength(2);
    expect(await slots()).toEqual([]);

    expect(byTable(await replicate(), "method")["public.keyed"]).toBe("log");
    await sql("delete from keyed where id = 1");
    expect(await subscribers[0]!.catchUp()).toHaveLength(1);
    expect(await sql("select from pg_trigger where not tgisinternal")).toEqual([]);
  });
});
