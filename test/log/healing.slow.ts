import { randomBytes } from "node:crypto";
import { describe, expect, it, onTestFinished } from "vitest";
import { OdpClient } from "../../src/client/client.ts";
import { RequestRows } from "../../src/loader/request-rows.ts";
import { startProvider } from "../../src/server/testing/testing.ts";
import { hasConcurrency, queryOnce } from "../support/database.ts";
import { Api, type Json } from "../support/provider.ts";
import { eventually, images, log, useLoggedSource } from "./logged-source.ts";

const { api, sql, url, table, follow, slots, published, replicate, begin, advance } = useLoggedSource();

const columns = "id integer primary key, status text";

async function whileStopped(work: () => Promise<unknown>) {
  await api.server.stop();
  await work();
  await api.start();
}

describe.skipIf(!hasConcurrency)("capture from the log", () => {
  it("goes on after a restart with every change, and reads no table", async () => {
    const name = await table(columns, "values (1, 'open')", log);
    const subscriber = await follow(name);
    const comparedAt = () => queryOnce(api.database.url, "select compared_at from odp.log_tables");
    const before = await comparedAt();
    await whileStopped(() => sql(`update ${name} set status = 'paid'; update ${name} set status = 'shipped'`));
    expect(images(await subscriber.catchUp(), "STATUS")).toBe("U1:paid U1:shipped");
    expect(await comparedAt()).toEqual(before);
  });

  it.each([
    ["a dropped slot", "select pg_drop_replication_slot('$')"],
    ["a dropped publication", "drop publication $"],
    ["a slot that somebody else has read", "select pg_replication_slot_advance('$', pg_current_wal_lsn())"],
  ])("heals %s with no new init, and with no request that has half of it", async (_fault, harm) => {
    const names = [
      await table(columns, "values (1, 'a'), (2, 'b')", log),
      await table(columns, "values (1, 'a'), (2, 'b')", log),
    ];
    const subscribers = [await follow(names[0]!), await follow(names[1]!)];
    await whileStopped(async () => {
      await sql(
        names.map((name) => `update ${name} set status = 'c' where id = 1; delete from ${name} where id = 2`).join(";"),
      );
      await sql(harm.replace("$", (await slots())[0].slot_name));
    });
    const subscriptions = subscribers.map(({ subscription }) => subscription.id);
    const { requests } = await api.ok("POST", "/v1/composite-requests", { subscriptions, wait: 30 });
    for (const request of requests) expect(images(await api.fetch(request), "STATUS")).toBe("U1:c D2");
    expect(requests).toHaveLength(2);
  });

  it("goes on from the tables as release 0.2.0 has stored them, with every change since", async () => {
    const name = await table(columns, "values (1, 'open')", log);
    const subscriber = await follow(name);
    await whileStopped(async () => {
      await queryOnce(
        api.database.url,
        `alter table odp.log_tables add fingerprint text, add columns json, add failed boolean not null default false;
         update odp.log_tables set fingerprint = '1 structure ' || membership, columns = (
           select json_agg(to_jsonb(own)) from json_to_recordset(shape -> 'columns') as own (number int, name text, type int, modifier int));
         alter table odp.log_tables drop state, drop shape, drop membership, drop rows_read, drop answered, drop behind_since, drop waiting_for;
         alter table odp.log_captures drop waiting_for; drop table odp.log_rereads, odp.log_counts, odp.log_chunks, odp.log_overtaken;
         delete from odp.migrations where name like '022%'`,
      );
      await sql(`update ${name} set status = 'paid'; update ${name} set status = 'shipped'`);
    });
    expect(images(await subscriber.catchUp(), "STATUS")).toBe("U1:paid U1:shipped");
  });

  it("misses nothing that a transaction wrote before its table was published", async () => {
    await sql(`create table early (${columns})`);
    const commit = await begin("insert into early values (1, 'before')");
    await api.define("EARLY", { source: { kind: "table", connection: "erp", table: "early", ...log.source } });
    const following = follow("EARLY");
    await eventually(published).toContain("early");
    await sql("insert into early values (2, 'meanwhile')");
    await commit();
    expect((await following).rows()).toHaveLength(2);
  });

  it("compares once a day, which finds what the log cannot show", async () => {
    const name = await table(columns, "values (1, 'true')", log);
    const subscriber = await follow(name);
    await queryOnce(api.database.url, "update odp.state set line = E'1\\tdamaged' where line = E'1\\ttrue'");
    expect(await subscriber.next()).toEqual([]);
    advance(25 * 3600);
    expect(images(await subscriber.next({ wait: 30 }), "STATUS")).toBe("U1:true");
  });

  it("lets a table that loses its key be updated again", async () => {
    const name = await table(columns, "values (1, 'a')", log);
    const subscriber = await follow(name);
    await sql(`alter table ${name} drop constraint ${name}_pkey`);
    await subscriber.next();
    await sql(`update ${name} set status = 'b'`);
    expect(images(await subscriber.catchUp(), "STATUS")).toBe("U1:b");
  });

  it("never delivers null as an initial value after DROP NOT NULL", async () => {
    const name = await table("id integer primary key, status integer not null", "", log);
    const subscriber = await follow(name);
    await sql(`alter table ${name} alter status drop not null; insert into ${name} values (1, null)`);
    expect(images(await subscriber.next({ wait: 30 }), "STATUS")).toBe("C1:null");
  });

  it("keeps the loader from misreading a request whose column is dropped after it was opened", async () => {
    const name = await table("id integer primary key, old text, status text", "values (1, 'x', 'a')", log);
    const client = new OdpClient({ url: api.url });
    const request = await api.open(await api.subscribe(name));
    const rows = new RequestRows(client, await client.datasources.get(name), request, {});
    await sql(`alter table ${name} drop old`);
    await api.ok("POST", `/v1/datasources/${name}/requests`);
    await expect(rows.changes().next()).rejects.toMatchObject({ code: "wrong-status" });
  });

  it("stores a transaction that is larger than its buffer whole, with a column change in the middle", async () => {
    const name = await table(columns, "", log);
    const subscriber = await follow(name);
    await sql(`insert into ${name} select n, repeat('x', 100) from generate_series(1, 15000) as n;
      alter table ${name} add later integer; insert into ${name} values (0, 'last', 1)`);
    await subscriber.next();
    expect(subscriber.rows()).toHaveLength(15_001);
    const { items } = await api.get(`/v1/queues/${name}/units`);
    expect(new Set(items.map(({ tsn }: Json) => tsn)).size).toBe(1);
  });

  it("runs on one instance at a time, serves requests on any, and moves on when that one stops", async () => {
    const name = await table(columns, "", log);
    const subscriber = await follow(name);
    const other = await api.startInstance();
    onTestFinished(other.stop);
    const second = new Api(other.url);
    await sql(`insert into ${name} values (1, 'a')`);
    expect(images(await second.pull(subscriber.subscription), "STATUS")).toBe("C1:a");
    await whileStopped(async () => {
      await sql(`update ${name} set status = 'b'`);
      expect(images(await second.pull(subscriber.subscription), "STATUS")).toBe("U1:b");
    });
  });

  it("lets new tables join a replication, finds updates without a key unasked, and shows dropped tables", async () => {
    await sql("create schema shop; create table shop.events (kind text); insert into shop.events values ('a')");
    await replicate({ tables: ["shop.*"], prefix: "" });
    const events = await follow("SHOP__EVENTS");
    await sql(
      `update shop.events set kind = 'b'; create table shop.later (${columns}); insert into shop.later values (1, 'a')`,
    );
    expect(await events.next({ wait: 30 })).toHaveLength(2);
    const statuses = async () => (await api.get("/v1/replications/shop")).tables.map(({ status }: Json) => status);
    await eventually(statuses).toEqual(["ready", "ready"]);
    await sql("drop table shop.events, shop.later");
    await replicate({ tables: ["shop.*"], prefix: "" });
    expect(await statuses()).toEqual(["dropped"]);
    expect(await api.get("/metrics")).toMatch(/odp_log_held_back_bytes\{connection="erp"\} \d+/);
  });

  it("says what to run when a right is missing, and works once that was run", async () => {
    const role = `odp_test_${randomBytes(4).toString("hex")}`;
    await sql(`create role ${role} login password 'secret'`);
    const source = [`erp=${url().replace(/\/\/[^@]*@/, `//${role}:secret@`)}`];
    const { client, stop } = await startProvider({ source });
    onTestFinished(async () => void (await sql(`drop owned by ${role}; drop role ${role}`)));
    onTestFinished(stop);
    const put = () => client.replications.put("erp", { connection: "erp", tables: ["foreign_owned"] });
    const commandsIn = (text: string) => [...text.matchAll(/"([A-Z][^"]*;)"/g)].map(([, command]) => command!);

    const advice = commandsIn(await put().then(String, (error) => error.message));
    expect(advice.pop()).toBe("CREATE PUBLICATION odp FOR ALL TABLES;");
    expect(advice).toHaveLength(2);
    for (const command of advice) await sql(command);
    // The first advice could not know the owner of this one.
    await sql(`create table foreign_owned (${columns}); grant select on foreign_owned to ${role}`);
    await sql(commandsIn((await put()).tables[0]!.error!)[0]!);
    await put();
    await eventually(async () => (await client.replications.get("erp")).tables[0]!.status).toBe("ready");

    // This provider is ephemeral, so nothing of it may stay.
    const own = () =>
      sql(
        "select from pg_publication where pubname like 'odp_temp_%' union all select from pg_replication_slots where temporary",
      );
    expect(await own()).toHaveLength(3);
    await stop();
    expect(await own()).toHaveLength(0);
  });

  it("does not feed on its own writes where the source is the service's database", async () => {
    const own = await api.startInstance({ source: [`own=${api.database.url}`] });
    onTestFinished(own.stop);
    const second = new Api(own.url);
    await queryOnce(api.database.url, `create table public.beside (${columns})`);
    const { tables } = await second.ok("PUT", "/v1/replications/own", { connection: "own" });
    expect(tables.map(({ table }: Json) => table)).toEqual(["beside"]);
    const subscription = await second.subscribe("OWN_BESIDE");
    await second.pull(subscription);
    await queryOnce(api.database.url, "insert into public.beside values (1, 'a')");
    expect(await second.pull(subscription)).toHaveLength(1);
    expect(await second.pull(subscription, { wait: 1 })).toEqual([]);
    await second.ok("DELETE", "/v1/replications/own?force");
  });
});
