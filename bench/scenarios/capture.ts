import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { type Bench, psql, query, seconds } from "../harness/bench.ts";
import type { Server } from "../harness/server-process.ts";

const columns = `id integer primary key, amount integer not null, changed timestamptz, ${Array.from("abcdefghi", (name) => `${name} text`)}`;
const someRows = (count: number): string =>
  `select n, 0, now(), ${Array.from("abcdefghi", (name) => `left(md5(n || '${name}'), 10)`)} from generate_series(1, ${count}) as n`;

/** What capturing costs the source, and what a huge transaction and many tables cost the service. */
export default async function capture(bench: Bench): Promise<void> {
  await bulkUpdates(bench);
  await hugeTransaction(bench);
  await manyTables(bench);
}

async function bulkUpdates(bench: Bench): Promise<void> {
  const rows = bench.size(200_000);
  const updating = async (method?: string) => {
    const url = await bench.database();
    await psql(url, `create table public.orders (${columns}); insert into orders ${someRows(rows)}`);
    const replication = method === undefined ? undefined : await replicate(bench, url, method);
    return async () => {
      await psql(url, "vacuum orders");
      const taken = await seconds(() => query(url, "update orders set amount = amount + 1"));
      if (replication) assert.equal(await replication.take(), rows);
      return taken;
    };
  };
  const taken = await bench.compare(`Update ${rows.toLocaleString("en")} rows in the source`, "seconds", {
    "not captured": await updating(),
    log: await updating("log"),
    trigger: await updating("trigger"),
  });
  bench.target("speed under log / not captured", taken["not captured"] / taken.log, { atLeast: 0.8 });
  bench.target("speed under trigger / not captured", taken["not captured"] / taken.trigger, { atLeast: 0.4 });
  await bench.close();
}

async function hugeTransaction(bench: Bench): Promise<void> {
  const [url, rows] = [await bench.database(), bench.size(2_000_000)];
  await psql(url, `create table public.orders (${columns})`);
  const { server, take } = await replicate(bench, url, "log");
  console.log(`One transaction of ${rows.toLocaleString("en")} rows`);
  await psql(url, `insert into orders ${someRows(rows)}`);
  const peak = await server.peakRss(async () =>
    bench.note("seconds until it is fetched", await seconds(async () => assert.equal(await take(), rows))),
  );
  bench.target("peak RSS, MB", peak, { atMost: 400 });
  await bench.close();
}

async function manyTables(bench: Bench): Promise<void> {
  const [url, other, tables] = [await bench.database(), await bench.database(), bench.size(500)];
  const each = (statement: string) =>
    psql(url, `do $$ begin for t in 1..${tables} loop execute format($f$${statement}$f$, 't' || t); end loop; end $$`);
  await each(`create table public.%1$s (${columns}); insert into %1$s ${someRows(200)}`);
  const server = await bench.service({ args: ["--source", `shop=${url}`] });
  console.log(`A replication of ${tables} tables`);
  const peak = await server.peakRss(async () => {
    let take!: () => Promise<number>;
    bench.note(
      "seconds to define and init them",
      await seconds(async () => ({ take } = await replicate(bench, url, "log", server))),
    );
    await each("update %s set amount = 1");
    bench.note(
      "seconds for a transaction that updates them all",
      await seconds(async () => assert.equal(await take(), tables * 200)),
    );
  });
  bench.target("peak RSS, MB", peak, { atMost: 400 });

  // Postgres reports scans up to 10 s late, and moves a slot's start only every 15 s.
  const scans = async () => Number(await psql(url, "select sum(seq_scan + idx_scan) from pg_stat_user_tables"));
  await psql(
    other,
    `create table public.busy as select n, md5(n::text) from generate_series(1, ${bench.size(1_000_000)}) as n`,
  );
  await setTimeout(11_000);
  const before = await scans();
  await psql(other, "insert into busy values (0)");
  await setTimeout(35_000);
  bench.target("table scans while idle", (await scans()) - before, { atMost: 0 });
  const { log } = await server.http.json("GET", "/v1/replications/shop");
  // Postgres frees its log in segments of 16 MiB. The other database has written several.
  bench.target("log held back after another database was busy, MiB", log.heldBackBytes / 2 ** 20, { atMost: 16 });
}

/** Subscribes to all tables. `take` fetches the next delta and counts its rows. */
async function replicate(bench: Bench, url: string, method: string, given?: Server) {
  const server = given ?? (await bench.service({ args: ["--source", `shop=${url}`] }));
  const { http } = server;
  const subscriptions: number[] = [];
  for (const { datasource } of (await http.json("PUT", "/v1/replications/shop", { connection: "shop", method }))
    .tables) {
    subscriptions.push((await http.json("POST", "/v1/subscriptions", { datasource, subscriber: "BW" })).id);
  }
  const take = async (): Promise<number> => {
    let composite = await http.json("POST", "/v1/composite-requests", { subscriptions });
    while (composite.status === "running") composite = await http.json("GET", `${composite.links.self}?wait=60`);
    assert.equal(composite.error, null);
    for (const { links, rows } of composite.requests)
      if (rows > 0) await http.count(`${links.rows}?format=ndjson`, "\n");
    await http.json("POST", composite.links.confirm);
    return composite.rows;
  };
  await take();
  return { server, take };
}
