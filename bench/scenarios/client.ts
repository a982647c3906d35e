import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { Readable } from "node:stream";
import { OdpClient } from "../../src/client/client.ts";
import { builtCommand } from "../../test/support/paths.ts";
import { type Bench, password, rate, seconds } from "../harness/bench.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { orderBodies } from "../harness/orders.ts";

const rowsAtOnce = 50_000;

/** The start of the command, the client's loop, and a reconciliation of all rows. */
export default async function client(bench: Bench): Promise<void> {
  const node =
    (...args: string[]) =>
    async () =>
      1000 * (await seconds(async () => execFileSync(process.execPath, args)));
  const started = await bench.compare("Start", "ms", {
    "empty script": node("-e", ""),
    "odp --help": node(builtCommand, "--help"),
  });
  bench.target("odp --help / empty script", started["odp --help"] / started["empty script"], { atMost: 3 });

  const rows = bench.size(1_000_000);
  const { url, http, peakRss } = await bench.service();
  const odpClient = new OdpClient({ url, user: "admin", password });
  const queue = await OdpQueue.create(http, { keyed: true });
  const bodies: Buffer[] = [];
  for (let first = 0; first < rows; first += rowsAtOnce) {
    const some = orderBodies(Math.min(rowsAtOnce, rows - first), { first, format: "ndjson" });
    await queue.post(some, "ndjson");
    bodies.push(...some);
  }

  const peaks: number[] = [];
  await bench.compare(
    `${rows.toLocaleString("en")} rows`,
    "thousand rows a second",
    {
      "an init, pulled as objects": (round) =>
        rate(rows, async () => {
          let pulled = 0;
          for await (const some of odpClient.pull({ datasource: queue.name, subscriber: `S${round}` }))
            pulled += some.rows.length;
          assert.equal(pulled, rows);
        }),
      reconciled: () =>
        rate(rows, async () => {
          const [path, headers] = [
            `/v1/datasources/${queue.name}/reconciliations`,
            { "content-type": "application/x-ndjson" },
          ];
          const reconcile = () => http.json("POST", path, Readable.from(bodies), headers);
          peaks.push(await peakRss(async () => assert.equal((await reconcile()).matching, rows)));
        }),
    },
    1,
  );
  bench.note("peak RSS of the service while reconciling, MB", Math.max(...peaks));
}
