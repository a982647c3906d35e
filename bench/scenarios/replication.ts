import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { type Bench, percentile, psql, query, seconds } from "../harness/bench.ts";
import { followWithOdp, runOdp } from "../harness/command.ts";
import { commitLatencies, probeTable } from "../harness/commit-latency.ts";
import { PostgresReplication, until } from "../harness/postgres-replication.ts";

const run = promisify(execFile);

const ordersTable = `create table orders (
  id bigint primary key, customer int not null, ordered date not null, changed timestamptz not null, status text not null,
  amount numeric(12,2) not null, currency char(3) not null, quantity int not null, reference uuid not null,
  paid boolean not null, city varchar(40), note text)`;

/** Hashes and random numbers, which compress as badly as real rows do. */
const orderRows = (rows: number): string => `
  insert into orders
  select id, random() * 1e6, date '2020-01-01' + (random() * 2500)::int, now() - random() * interval '5 years',
    (array['new', 'paid', 'shipped'])[id % 3 + 1], random() * 1e5, 'EUR', random() * 100, gen_random_uuid(),
    random() < 0.5, left(md5(id::text), 12), case when id % 4 > 0 then md5(random()::text) end
  from generate_series(1, ${rows}) as id`;

const checksum = (table: string): string => `select count(*), sum(hashtext(stored::text)) from ${table} as stored`;

/** Table to table, beside Postgres's own logical replication. Source, service and target share one server. */
export default async function replication(bench: Bench): Promise<void> {
  const server = await bench.database();
  // By default Postgres starts a replication worker only every five seconds, which is no part of the work.
  await psql(server, "alter system set wal_retrieve_retry_interval = '10ms'");
  await psql(server, "select pg_reload_conf()");
  await initAndBacklog(bench);
  await latency(bench);
  await upkeep(bench);
}

async function setUp(bench: Bench) {
  const [source, ours, theirs] = [await bench.database(), await bench.database(), await bench.database()];
  const service = await bench.service({ args: ["--source", `shop=${source}`] });
  const command = ["replicate", "shop", "--to", ours];
  const end = () => service.http.json("DELETE", "/v1/replications/shop?force=true");
  return { source, ours, theirs, service, command, end, peer: new PostgresReplication(source, theirs) };
}

async function initAndBacklog(bench: Bench): Promise<void> {
  const [rows, updates] = [bench.size(500_000), bench.size(200_000)];
  const { source, ours, theirs, service, command, end, peer } = await setUp(bench);
  await psql(source, `${ordersTable}; ${orderRows(rows)}`);
  await psql(source, "vacuum analyze");

  async function timed(target: string, work: () => Promise<unknown>): Promise<number> {
    const taken = await seconds(work);
    assert.equal(await psql(target, checksum("orders")), await psql(source, checksum("orders")));
    return taken;
  }
  async function afresh(target: string, statement: string): Promise<void> {
    await psql(
      target,
      `set client_min_messages = warning; drop schema public cascade; create schema public; ${statement}`,
    );
    await psql(target, "checkpoint");
  }
  /** Updates rows at random, a thousand in each transaction, and then marks the end. */
  async function update(mark: string): Promise<void> {
    await query(
      source,
      `do $$ begin for batch in 1..${Math.ceil(updates / 1000)} loop
        update orders set amount = amount + 1, status = 'changed', changed = now()
        where id = any (array(select (1 + random() * ${rows - 1})::bigint from generate_series(1, 1000)));
        commit;
      end loop; end $$`,
    );
    await query(source, `update orders set note = '${mark}' where id = 1`);
    await query(source, "checkpoint");
  }
  async function backlog(
    target: string,
    capture: { paused(work: () => Promise<unknown>): Promise<void> },
    mark: string,
  ) {
    await capture.paused(() => update(mark));
    return timed(target, () => until(target, `(select note = '${mark}' from orders where id = 1)`));
  }

  // Each round starts from nothing, so neither contender runs while the other is timed.
  const backlogs = { Postgres: [] as number[], "odp replicate": [] as number[] };
  const inits = await bench.compare(
    `An init of ${rows.toLocaleString("en")} rows of 12 columns, from table to table`,
    "seconds",
    {
      async Postgres(round) {
        await afresh(theirs, ordersTable);
        const taken = await timed(theirs, () => peer.start());
        await until(theirs, "not exists (select from pg_subscription_rel where srsubstate <> 'r')");
        backlogs.Postgres.push(await backlog(theirs, peer, `theirs ${round}`));
        await peer.stop();
        return taken;
      },
      async "odp replicate"(round) {
        await afresh(ours, "");
        const taken = await timed(ours, () => runOdp(service.url, ...command));
        await query(source, "update orders set quantity = quantity + 1 where id = 1");
        const stop = await followWithOdp(service.url, ...command);
        backlogs["odp replicate"].push(await backlog(ours, service, `ours ${round}`).finally(stop));
        await end();
        return taken;
      },
    },
    3,
  );
  bench.target("init, speed of odp / Postgres", inits.Postgres / inits["odp replicate"], { atLeast: 0.5 });
  const caughtUp = await bench.compare(
    `A backlog of ${updates.toLocaleString("en")} updates`,
    "seconds",
    {
      Postgres: async (round) => backlogs.Postgres[round]!,
      "odp replicate": async (round) => backlogs["odp replicate"][round]!,
    },
    3,
  );
  bench.target("backlog, speed of odp / Postgres", caughtUp.Postgres / caughtUp["odp replicate"], { atLeast: 0.6 });
}

async function latency(bench: Bench): Promise<void> {
  const { source, ours, theirs, service, command, end, peer } = await setUp(bench);
  for (const [url, steps] of [
    [source, "dtgvp"],
    [theirs, "dtp"],
  ] as const) {
    await run("pgbench", ["--initialize", "--init-steps", steps, "--scale", "2", url]);
    await psql(url, probeTable);
  }

  async function underPgbench(name: string, target: string): Promise<number> {
    const flags = [
      "--no-vacuum",
      "--protocol",
      "prepared",
      "--client",
      "4",
      "--rate",
      "1000",
      "--time",
      String(bench.size(20)),
    ];
    const pgbench = run("pgbench", [...flags, source]);
    const latencies = await commitLatencies(source, target, pgbench);
    const history = checksum("pgbench_history");
    await until(
      target,
      `(select count(*) from pgbench_history) = ${await psql(source, "select count(*) from pgbench_history")}`,
    );
    for (const sum of [history, checksum("pgbench_accounts")])
      assert.equal(await psql(target, sum), await psql(source, sum));
    bench.note(`${name}, transactions a second`, Number(/tps = ([\d.]+)/.exec((await pgbench).stdout)![1]));
    bench.note(`${name}, median`, percentile(latencies, 50));
    return percentile(latencies, 99);
  }

  console.log("Commit at the source to commit in the target, while pgbench tries 1,000 transactions a second (ms)");
  await peer.start();
  bench.note("Postgres, 99th percentile", await underPgbench("Postgres", theirs).finally(() => peer.stop()));
  const stop = await followWithOdp(service.url, ...command);
  bench.target("odp replicate, 99th percentile", await underPgbench("odp replicate", ours).finally(stop), {
    atMost: 1000,
  });
  await end();
}

/** Whole commands, on a table that is overwritten and on one that keeps a history. */
async function upkeep(bench: Bench): Promise<void> {
  const rows = bench.size(500_000);
  const { source, service, command, end } = await setUp(bench);
  await psql(source, `${ordersTable}; ${orderRows(rows)}`);
  await psql(source, "vacuum analyze");
  async function timeBoth(work: string, ...flags: string[]): Promise<void> {
    for (const update of ["overwrite", "history"]) {
      const words = [...command, "--schema", update, "--update", update, ...flags];
      bench.note(`${work}, ${update}`, await seconds(() => runOdp(service.url, ...words)));
    }
  }
  const catchUp = () => service.http.json("POST", "/v1/datasources/SHOP_ORDERS/requests", { fields: ["ID"] });

  console.log(`Upkeep of ${rows.toLocaleString("en")} rows (seconds)`);
  await runOdp(service.url, "replicate", "shop");
  await catchUp();
  await timeBoth("Init");
  await query(source, "update orders set amount = amount + 1 where id % 5 = 0");
  await catchUp();
  await timeBoth("A delta of a fifth");
  await timeBoth("--verify", "--verify");
  await timeBoth("--resync", "--resync", "orders");
  const exclusion = ["replicate", "shop", "--exclude", "public.orders.city"];
  bench.note("Excluding a column", await seconds(() => runOdp(service.url, ...exclusion)));
  await end();
}
