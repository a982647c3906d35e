import assert from "node:assert/strict";
import { createReadStream } from "node:fs";
import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { setTimeout } from "node:timers/promises";
import { parse } from "csv-parse";
import { type Bench, percentile, seconds } from "../harness/bench.ts";
import { scratchFolder } from "../harness/command.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { orderBodies, orderFields } from "../harness/orders.ts";

const rowsAtOnce = 50_000;
const csv = { "content-type": "text/csv" };

/** One large CSV file into a keyed DataSource, beside what a script with csv-parse and JSON posts would take. */
export default async function files(bench: Bench): Promise<void> {
  const rows = bench.size(1_000_000);
  const { http, peakRss } = await bench.service();
  const folder = await scratchFolder(bench);
  const path = join(folder, "orders.csv");
  const parts = Array.from({ length: Math.ceil(rows / rowsAtOnce) }, (_, part) => part * rowsAtOnce);
  for (const first of parts) {
    const body = orderBodies(Math.min(rowsAtOnce, rows - first), { first, perPost: rowsAtOnce, format: "csv" })[0]!;
    await appendFile(path, first === 0 ? body : body.subarray(body.indexOf("\n") + 1));
  }

  const peaks: number[] = [];
  const waits: number[] = [];
  /** Times a load, and watches the service's memory and its answers to others meanwhile. */
  async function watched(load: () => Promise<number>): Promise<number> {
    let [taken, loading] = [0, true];
    const probe = async (): Promise<void> => {
      for (; loading; await setTimeout(20)) waits.push(1000 * (await seconds(() => http.json("GET", "/health/ready"))));
    };
    const loaded = peakRss(async () => {
      taken = await seconds(async () => assert.equal(await load(), rows)).finally(() => (loading = false));
    });
    peaks.push((await Promise.all([loaded, probe()]))[0]);
    return taken;
  }
  const drop = (name: string) => http.json("DELETE", `/v1/datasources/${name}?force`);

  const taken = await bench.compare(
    `Load ${rows.toLocaleString("en")} rows`,
    "seconds",
    {
      "csv-parse alone": () => seconds(() => finished(createReadStream(path).pipe(parse()).resume())),
      async "posted as JSON"() {
        const queue = await OdpQueue.create(http, { keyed: true });
        let total = 0;
        for (const first of parts) {
          const count = Math.min(rowsAtOnce, rows - first);
          const bodies = orderBodies(count, { first });
          total += await seconds(async () => assert.equal(await queue.post(bodies), count));
        }
        await drop(queue.name);
        return total;
      },
      async "file posted as changes"() {
        const { name } = await OdpQueue.create(http, { keyed: true });
        const post = () => http.json("POST", `/v1/datasources/${name}/changes`, createReadStream(path), csv);
        return watched(async () => (await post()).created).finally(() => drop(name));
      },
      async "file uploaded, and its init built"() {
        const source = { kind: "file", file: "orders.csv", snapshot: true };
        await http.json("PUT", "/v1/datasources/ZFILE", { source, fields: orderFields({ keyed: true }) });
        const { id } = await http.json("POST", "/v1/subscriptions", { datasource: "ZFILE", subscriber: "BW" });
        return watched(async () => {
          await http.json("PUT", "/v1/files/orders.csv", createReadStream(path), csv);
          let request = await http.json("POST", `/v1/subscriptions/${id}/requests`);
          while (request.status === "running") request = await http.json("GET", `${request.links.self}?wait=60`);
          return request.rows;
        }).finally(() => drop("ZFILE"));
      },
    },
    1,
  );
  const script = taken["csv-parse alone"] + taken["posted as JSON"];
  bench.target("posted file / (csv-parse + JSON)", taken["file posted as changes"] / script, { atMost: 2 });
  bench.target("file source / (csv-parse + JSON)", taken["file uploaded, and its init built"] / script, { atMost: 2 });
  bench.target("peak RSS, MB", Math.max(...peaks), { atMost: 400 });
  bench.note("health call meanwhile, p99 in ms", percentile(waits, 99));
}
