import assert from "node:assert/strict";
import { join } from "node:path";
import { type Bench, psql, seconds } from "../harness/bench.ts";
import { runOdp, scratchFolder } from "../harness/command.ts";
import { OdpQueue } from "../harness/odp-queue.ts";

/** An init from start to exit of `odp load`, its snapshot included, beside COPY of a ready file into the same table. */
export default async function loader(bench: Bench): Promise<void> {
  const rows = bench.size(1_000_000);
  const { http, url } = await bench.service();
  const queue = await OdpQueue.create(http, { keyed: true });
  await queue.fill(rows);
  const target = await bench.database();
  const file = join(await scratchFolder(bench), "orders.csv");

  const peaks: number[] = [];
  async function load(): Promise<void> {
    peaks.push((await runOdp(url, "load", queue.name, "--to", target, "--table", "orders")).peakRss);
  }
  async function intoEmptyTable(work: () => Promise<unknown>): Promise<number> {
    await psql(target, "truncate orders");
    await psql(target, "checkpoint");
    const taken = await seconds(work);
    assert.equal(Number(await psql(target, "select count(*) from orders")), rows);
    return taken;
  }

  await load();
  await psql(target, `\\copy orders to '${file}' csv`);
  const taken = await bench.compare(
    `An init of ${rows.toLocaleString("en")} rows into Postgres`,
    "seconds",
    {
      "psql COPY FROM": () => intoEmptyTable(() => psql(target, `\\copy orders from '${file}' csv`)),
      "odp load": () => intoEmptyTable(load),
    },
    3,
  );
  bench.target("odp load / COPY", taken["odp load"] / taken["psql COPY FROM"], { atMost: 3 });
  bench.target("the loader's peak RSS, MB", Math.max(...peaks), { atMost: 300 });
}
