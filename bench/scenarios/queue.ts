import assert from "node:assert/strict";
import { type Bench, query, rate } from "../harness/bench.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { type BodyFormat, orderBodies } from "../harness/orders.ts";
import { OutboxQueue } from "../harness/outbox-queue.ts";

const unit = "thousand rows a second";

/** Rows without a key, appended and read beside the outbox: one client, posts of 1,000 rows, pages of 5,000. */
export default async function queue(bench: Bench): Promise<void> {
  const rows = bench.size(100_000);
  const [service, outbox] = [await bench.service(), await bench.peer("outbox")];
  const bodies = {
    json: orderBodies(rows),
    ndjson: orderBodies(rows, { format: "ndjson" }),
    csv: orderBodies(rows, { format: "csv" }),
  };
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

  const write = (format: BodyFormat) => async () => {
    const queue = await OdpQueue.create(service.http);
    await queue.subscribe();
    return timed(() => queue.post(bodies[format], format));
  };
  const written = await bench.compare("Append", unit, {
    outbox: () => timed(() => new OutboxQueue(outbox).post(bodies.json)),
    JSON: write("json"),
    NDJSON: write("ndjson"),
    CSV: write("csv"),
  });
  bench.target("CSV / outbox", written.CSV / written.outbox, { atLeast: 2 });
  bench.target("JSON / outbox", written.JSON / written.outbox, { atLeast: 2 });
}
