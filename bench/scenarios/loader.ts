import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { type Bench, password, psql, seconds } from "../harness/bench.ts";
import { OdpQueue } from "../harness/odp-queue.ts";

const odp = new URL("../../dist/cli/odp.js", import.meta.url).pathname;
const printPeak = `data:text/javascript,import { readFileSync } from "node:fs";
  process.on("exit", () => console.error(/VmHWM:\\s*(\\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]));`;
const node = (args: string[], env = {}) =>
  promisify(execFile)(process.execPath, args, { env: { ...process.env, ...env } });

/** An init from start to exit of `odp load`, its snapshot included, beside COPY of a ready file into the same table. */
export default async function loader(bench: Bench): Promise<void> {
  const rows = bench.size(1_000_000);
  const { http, url } = await bench.service();
  const queue = await OdpQueue.create(http, { keyed: true });
  await queue.fill(rows);
  const target = await bench.database();
  const folder = await mkdtemp(join(tmpdir(), "odp-bench-"));
  bench.onClose(() => rm(folder, { recursive: true }));
  const file = join(folder, "orders.csv");

  const peaks: number[] = [];
  async function load(): Promise<void> {
    const command = [odp, "load", queue.name, "--url", url, "--to", target, "--table", "orders"];
    const { stderr } = await node(["--import", printPeak, ...command], { ODP_USER: "admin", ODP_PASSWORD: password });
    peaks.push((Number(stderr) * 1024) / 1e6);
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
