import { describe, expect, test } from "vitest";
import { odpFor } from "../cli/odp.ts";
import { eventually, freshRole } from "../loader/replicated.ts";
import { contentOf } from "../loader/warehouse.ts";
import { hasConcurrency } from "../support/database.ts";
import { dumpOf, ownDatabase, ownService } from "./own-service.ts";

const shop = `
  create table orders (id integer primary key, amount integer, card text, doubled integer generated always as (2 * amount) stored);
  create table notes (text text); alter table notes replica identity full;
  create table parts (id integer primary key) partition by range (id); create table parts_low partition of parts for values from (0) to (100);
  create table private (id integer primary key);
  insert into orders select n, n, 'SECRET' from generate_series(1, 100) as n; insert into notes values ('a'), ('a'); insert into parts values (1)`;

/** The service reads as a role that has REPLICATION and these rights, and no other. */
async function asReader(setUp: string, rights = "select on all tables in schema public") {
  const [erp, dwh, role] = [await ownDatabase(), await ownDatabase(), freshRole()];
  await erp.sql(
    `${shop}; create role ${role} login replication password 'secret'; grant ${rights} to ${role}; ${setUp}`,
  );
  const url = new URL(erp.url);
  url.searchParams.set("user", role);
  url.searchParams.set("password", "secret");
  const service = await ownService(url.href);
  const run = (...flags: string[]) => odpFor(service.api).run(["replicate", "erp", "--to", dwh.url, ...flags]);
  const slots = () => erp.sql("select slot_name from pg_replication_slots where database = current_database()");
  return {
    ...service,
    erp,
    dwh,
    role,
    run,
    slots,
    async expectEqual(tables: string[], ...flags: string[]) {
      expect(await run(...flags)).toMatchObject({ code: 0 });
      for (const table of tables)
        expect((await contentOf(dwh.url, table)).rows, table).toEqual((await contentOf(erp.url, table)).rows);
    },
  };
}

describe.runIf(hasConcurrency)("a role that owns nothing", { timeout: 120_000 }, () => {
  test.for([
    "table orders, notes, parts",
    "table orders, notes, parts with (publish_via_partition_root)",
    "all tables",
    "tables in schema public",
  ])("replicates a publication for %s through a lost slot", async (tables) => {
    const { erp, dwh, expectEqual, slots, run } = await asReader(`create publication "Dwh's" for ${tables}`);
    const all = ["orders", "notes", "parts"];
    await expectEqual(all, "--publication", "Dwh's");
    expect(await dwh.sql("select from pg_tables where tablename = 'private'")).toHaveLength(
      tables.includes("orders") ? 0 : 1,
    );
    await erp.sql(
      "update orders set amount = 0 where id < 5; delete from notes; truncate parts_low; insert into parts values (2)",
    );
    await expectEqual(all);

    const [{ slot_name: slot }] = await slots();
    const lose = `select pg_terminate_backend(active_pid, 1000) from pg_replication_slots where slot_name = '${slot}';
        select pg_drop_replication_slot('${slot}'); delete from orders where id = 7; insert into notes values ('b')`;
    await eventually(() =>
      erp.sql(lose).then(
        () => true,
        () => false,
      ),
    ).toBe(true);
    await eventually(async () => (await run()).code).toBe(0);
    await expectEqual(all);
    expect(await run("--verify")).toMatchObject({ code: 0 });
    expect(await erp.sql("select pubname from pg_publication")).toEqual([{ pubname: "Dwh's" }]);
  });

  test("follows tables into the publication and out of it, and misses nothing from in between", async () => {
    const { erp, expectEqual, run } = await asReader("create publication dwh for table orders");
    await expectEqual(["orders"], "--publication", "dwh");
    await erp.sql(`alter publication dwh add table notes; alter publication dwh drop table orders;
      delete from orders where id = 1; alter publication dwh add table orders`);
    await expectEqual(["orders", "notes"]);
    await erp.sql(`alter publication dwh set (publish = 'insert'); delete from orders where id = 2;
      alter publication dwh set (publish = 'insert, update, delete, truncate')`);
    await expectEqual(["orders"]);
    await erp.sql("alter publication dwh drop table notes");
    expect(await run()).toMatchObject({ code: 0, stderr: expect.stringContaining("or has left the publication") });
  });

  test("honours a column list, with no right to the other columns", async () => {
    const { erp, dwh, database, run } = await asReader(
      "create publication dwh for table orders (id, amount)",
      "select (id, amount) on orders",
    );
    expect(await run("--publication", "dwh")).toMatchObject({ code: 0 });
    await erp.sql("update orders set amount = -1, card = 'SECRET-2' where id = 1");
    expect(await run()).toMatchObject({ code: 0 });
    expect(await dwh.sql("select * from orders where id = 1")).toEqual([{ id: 1, amount: -1 }]);
    expect(await run("--verify")).toMatchObject({ code: 0 });
    expect(await dumpOf(database.url)).not.toContain("SECRET");
  });

  test("is told what a publication lacks, at first and later", async () => {
    const { erp, run } = await asReader(`
      create publication thin for table orders with (publish = 'insert, update'); create publication filtered for table orders where (id > 5)`);
    const says = async (text: string, ...flags: string[]) => {
      const { code, stderr } = await run(...flags);
      expect(stderr).toContain(text);
      expect(code).not.toBe(0);
    };
    await says("has no publication missing", "--publication", "missing");
    await says("does not publish deletes or truncates", "--publication", "thin");
    await says("has a row filter on public.orders", "--publication", "filtered");
    await erp.sql("alter publication filtered set table orders");
    await eventually(async () => (await run()).code).toBe(0);
    await erp.sql("alter publication filtered set (publish = 'insert'); delete from orders where id = 9");
    await says("does not publish updates, deletes, or truncates");
  });

  test("is offered both ways without a publication, and the SQL of each works", async () => {
    for (const way of [0, 1]) {
      const { erp, run, expectEqual } = await asReader("");
      const { code, stderr } = await run();
      expect(code).toBe(4);
      await erp.sql([...stderr.matchAll(/run "(.*?;)"/g)][way]![1]!);
      await expectEqual(["orders", "notes"], ...(way === 1 ? ["--publication", "odp"] : []));
    }
  });
});
