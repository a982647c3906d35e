import assert from "node:assert/strict";
import { type Bench, rate } from "../harness/bench.ts";
import { ODataReader } from "../harness/odata-reader.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { orderBodies } from "../harness/orders.ts";
import { OutboxQueue } from "../harness/outbox-queue.ts";

/** Deltas in pages of 5,000 beside the outbox, and the service's memory during one large response. */
export default async function odata(bench: Bench): Promise<void> {
  const rows = bench.size(100_000);
  const service = await bench.service();
  const outbox = new OutboxQueue(await bench.peer("outbox"));
  const bodies = orderBodies(rows);
  const timed = (read: () => Promise<number>): Promise<number> =>
    rate(rows, async () => assert.equal(await read(), rows));

  /** Every round reads the same token, which opens a new delta each time. */
  const subscribed = async (keyed: boolean): Promise<ODataReader> => {
    const queue = await OdpQueue.create(service.http, { keyed });
    const reader = new ODataReader(queue);
    await reader.subscribe();
    await queue.post(bodies);
    return reader;
  };
  const [keyed, keyless] = [await subscribed(true), await subscribed(false)];
  await outbox.post(bodies);
  await outbox.analyze();

  const read = await bench.compare("Delta read", "thousand rows a second", {
    outbox: (round) => timed(() => outbox.pull(`BW${round}`)),
    JSON: () => timed(() => keyed.delta({ format: "json" })),
    Atom: () => timed(() => keyed.delta({ format: "atom" })),
    "JSON, gzip": () => timed(() => keyed.delta({ format: "json", gzip: true })),
    "JSON, every property in the entity URI": () => timed(() => keyless.delta({ format: "json" })),
  });
  bench.target("JSON / outbox", read.JSON / read.outbox, { atLeast: 1.5 });
  bench.target("Atom / JSON", read.Atom / read.JSON, { atLeast: 0.5 });

  const many = bench.size(1_000_000);
  const large = await OdpQueue.create(service.http, { keyed: true });
  await large.fill(many);
  for (const format of ["json", "atom"] as const) {
    // An instance of its own, so that the figure holds nothing left over from the load.
    const { http, peakRss } = await bench.service({ databaseUrl: service.databaseUrl });
    const reader = new ODataReader({ http, name: large.name });
    const peak = await peakRss(async () => assert.equal(await reader.unpaged(format), many));
    bench.target(`peak RSS for ${many.toLocaleString("en")} rows in one ${format} response, MB`, peak, { atMost: 300 });
  }
}
