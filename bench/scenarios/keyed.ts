import assert from "node:assert/strict";
import { type Bench, rate } from "../harness/bench.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { dice, orderBodies, orderItem, serialize } from "../harness/orders.ts";
import { OutboxQueue } from "../harness/outbox-queue.ts";

const unit = "thousand rows a second";

/** Rows with a key, beside the keyed outbox: inserts, updates at random, and both of them one row at a time. */
export default async function keyed(bench: Bench): Promise<void> {
  const [service, outbox] = [await bench.service(), await bench.peer("outbox")];
  const subscribed = async (): Promise<OdpQueue> => {
    const queue = await OdpQueue.create(service.http, { keyed: true });
    await queue.subscribe();
    return queue;
  };
  const timed = (queue: OdpQueue | OutboxQueue, bodies: Buffer[], perPost: number): Promise<number> => {
    const rows = bodies.length * perPost;
    return rate(rows, async () => assert.equal(await queue.post(bodies), rows));
  };

  const inserts = orderBodies(1000 * bench.size(100));
  const inserted = await bench.compare("Inserts, 1,000 a post", unit, {
    "plain outbox": () => timed(new OutboxQueue(outbox), inserts, 1000),
    "keyed outbox": () => timed(new OutboxQueue(outbox, { keyed: true }), inserts, 1000),
    ours: async () => timed(await subscribed(), inserts, 1000),
  });
  bench.target("ours / keyed outbox", inserted.ours / inserted["keyed outbox"], { atLeast: 2 });
  bench.target("ours / plain outbox", inserted.ours / inserted["plain outbox"], { atLeast: 2 });

  const singles = orderBodies(bench.size(3000), { perPost: 1 });
  const alone = await bench.compare("Inserts, one a post", unit, {
    "keyed outbox": () => timed(new OutboxQueue(outbox, { keyed: true }), singles, 1),
    ours: async () => timed(await subscribed(), singles, 1),
  });
  bench.target("ours / keyed outbox", alone.ours / alone["keyed outbox"], { atLeast: 1 });

  const keys = 1000 * bench.size(200);
  const [ours, theirs] = [await subscribed(), new OutboxQueue(outbox, { keyed: true })];
  const stored = orderBodies(keys);
  await Promise.all([ours.post(stored), theirs.post(stored)]);
  await theirs.analyze();
  for (const { perPost, posts, goal } of [
    { perPost: 1000, posts: bench.size(50), goal: 2 },
    { perPost: 1, posts: bench.size(3000), goal: 1 },
  ]) {
    const update = (queue: OdpQueue | OutboxQueue) => (round: number) =>
      timed(queue, randomUpdates(keys, posts, perPost, 1 + (goal * 100 + round) * posts), perPost);
    const title = `Updates at random over ${keys.toLocaleString("en")} keys, ${perPost.toLocaleString("en")} a post`;
    const updated = await bench.compare(title, unit, { "keyed outbox": update(theirs), ours: update(ours) });
    bench.target("ours / keyed outbox", updated.ours / updated["keyed outbox"], { atLeast: goal });
  }
}

/** Each post has a revision of its own, so every row is a change. No key comes twice in a post, as an upsert demands. */
function randomUpdates(keys: number, posts: number, perPost: number, firstRevision: number): Buffer[] {
  const roll = dice(firstRevision);
  return Array.from({ length: posts }, (_, post) => {
    const numbers = new Set<number>();
    while (numbers.size < perPost) numbers.add(roll(keys));
    return serialize(
      Array.from(numbers, (number) => orderItem(number, firstRevision + post)),
      "json",
    );
  });
}
