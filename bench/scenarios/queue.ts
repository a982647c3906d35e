import assert from "node:assert/strict";
import { type Bench, query, rate } from "../harness/bench.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { type BodyFormat, orderBodies } from "../harness/orders.ts";
import { OutboxQueue } from "../harness/outbox-queue.ts";

const unit = "thousand rows a second";

/** Writes and reads beside the outbox: one client, posts of 1,000 rows, pages of 5,000. */
export default async function queue(bench: Bench): Promise<void> {
  const rows = bench.size(100_000);
  const [service, outbox] = [await bench.service(), await bench.peer("outbox")];
  const bodies = {
    json: orderBodies(rows),
    ndjson: orderBodies(rows, { format: "ndjson" }),
    csv: orderBodies(rows, { format: "csv" }),
  };
  const revised = orderBodies(rows, { revision: 1 });
  const timed = (work: () => Promise<number>): Promise<number> =>
    rate(rows, async () => assert.equal(await work(), rows));

  // Reads come first, so that the tables hold just these rows when their size is taken.
  const [ours, outboxed] = [await OdpQueue.create(service.http), new OutboxQueue(outbox)];
  const subscriptions: number[] = [];
  while (subscriptions.length < 100) subscriptions.push(await ours.subscribe());
  await Promise.all([ours.post(bodies.json), outboxed.post(bodies.json)]);
  await outboxed.analyze();
  const read = (format: BodyFormat) => () => timed(() => ours.pull(subscriptions.pop()!, { format }));
  const delivered = await bench.compare("Delta read, with open and confirm", unit, {
    outbox: (round) => timed(() => outboxed.pull(`BW${round}`)),
    NDJSON: read("ndjson"),
    JSON: read("json"),
    CSV: read("csv"),
  });
  bench.target("NDJSON / outbox", delivered.NDJSON / delivered.outbox, { atLeast: 2 });

  const disk = async (url: string, name: string): Promise<number> =>
    Number((await query<{ bytes: string }>(url, "select pg_total_relation_size($1) as bytes", [name]))[0]!.bytes) /
    rows;
  const [ourDisk, theirDisk] = [await disk(service.databaseUrl, "odp.units"), await disk(outbox.databaseUrl, "outbox")];
  bench.note("queue disk, bytes a row", ourDisk);
  bench.target("queue disk / outbox", ourDisk / theirDisk, { atMost: 1 / 3 });

  const subscribed = async (keyed: boolean): Promise<OdpQueue> => {
    const queue = await OdpQueue.create(service.http, { keyed });
    await queue.subscribe();
    return queue;
  };
  const write = (keyed: boolean, format: BodyFormat) => async () => {
    const queue = await subscribed(keyed);
    return timed(() => queue.post(bodies[format], format));
  };
  const written = await bench.compare("Write", unit, {
    outbox: () => timed(() => new OutboxQueue(outbox).post(bodies.json)),
    "keyless JSON": write(false, "json"),
    "keyless NDJSON": write(false, "ndjson"),
    "keyless CSV": write(false, "csv"),
    "keyed insert": write(true, "json"),
    "keyed update": async () => {
      const queue = await subscribed(true);
      await queue.post(bodies.csv, "csv");
      return timed(() => queue.post(revised));
    },
  });
  bench.target("keyless CSV / outbox", written["keyless CSV"] / written.outbox, { atLeast: 2 });
  bench.target("keyless JSON / outbox", written["keyless JSON"] / written.outbox, { atLeast: 1.5 });
  bench.target("keyed insert / outbox", written["keyed insert"] / written.outbox, { atLeast: 1 });
  bench.target("keyed update / outbox", written["keyed update"] / written.outbox, { atLeast: 0.6 });
}
