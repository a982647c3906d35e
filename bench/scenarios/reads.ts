import assert from "node:assert/strict";
import { type Bench, rate } from "../harness/bench.ts";
import { ODataReader } from "../harness/odata-reader.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { orderBodies } from "../harness/orders.ts";
import { OutboxQueue } from "../harness/outbox-queue.ts";

const unit = "thousand rows a second";

/** Keyed deltas as they are met in practice: made of lone posts, or read by a process that has hardly warmed up. */
export default async function reads(bench: Bench): Promise<void> {
  const [service, outbox] = [await bench.service(), await bench.peer("outbox")];
  const filled = async (bodies: Buffer[]) => {
    const [ours, theirs] = [await OdpQueue.create(service.http, { keyed: true }), new OutboxQueue(outbox)];
    const subscriptions: number[] = [];
    while (subscriptions.length < 40) subscriptions.push(await ours.subscribe());
    const odata = new ODataReader(ours);
    await odata.subscribe();
    const [rows] = await Promise.all([ours.post(bodies), theirs.post(bodies)]);
    await theirs.analyze();
    const timed = (read: () => Promise<number>): Promise<number> =>
      rate(rows, async () => assert.equal(await read(), rows));
    return { ours, theirs, subscriptions, odata, timed };
  };

  const lone = await filled(orderBodies(bench.size(20_000), { perPost: 1 }));
  const small = await bench.compare("A delta whose rows were each posted alone", unit, {
    outbox: (round) => lone.timed(() => lone.theirs.pull(`BW${round}`)),
    ours: () => lone.timed(() => lone.ours.pull(lone.subscriptions.pop()!)),
  });
  bench.target("ours / outbox", small.ours / small.outbox, { atLeast: 1.5 });

  const { ours, theirs, subscriptions, odata, timed } = await filled(orderBodies(bench.size(50_000)));
  /** Times the second read of a new instance. */
  const young = (read: (http: OdpQueue["http"]) => Promise<number>) => async () => {
    const { http, stop } = await bench.service({ databaseUrl: service.databaseUrl });
    await read(http);
    return timed(() => read(http)).finally(stop);
  };
  const early = await bench.compare("A delta, in a process that has served only one before", unit, {
    outbox: (round) => timed(() => theirs.pull(`BW${round}`)),
    NDJSON: young((http) => ours.on(http).pull(subscriptions.pop()!)),
    "OData JSON": young((http) => odata.on(http).delta({ format: "json" })),
  });
  bench.target("NDJSON / outbox", early.NDJSON / early.outbox, { atLeast: 2.2 });
  bench.target("OData JSON / outbox", early["OData JSON"] / early.outbox, { atLeast: 2 });
}
