import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { type Bench, percentile, rate, seconds } from "../harness/bench.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { orderBodies } from "../harness/orders.ts";
import { OutboxQueue } from "../harness/outbox-queue.ts";

/** Posts of one row: from many producers, alone, and on their way to a waiting subscriber. */
export default async function latency(bench: Bench): Promise<void> {
  const [service, outbox] = [await bench.service(), await bench.peer("outbox")];
  const posts = 32 * bench.size(300);
  const bodies = orderBodies(posts, { perPost: 1 });
  const from32 = (queue: OdpQueue | OutboxQueue): Promise<number> =>
    rate(posts, async () => {
      const shares = Array.from({ length: 32 }, (_, producer) => bodies.filter((_, post) => post % 32 === producer));
      const stored = await Promise.all(shares.map((share) => queue.post(share)));
      assert.equal(
        stored.reduce((sum, rows) => sum + rows),
        posts,
      );
    });
  const subscribed = async (keyed: boolean): Promise<OdpQueue> => {
    const queue = await OdpQueue.create(service.http, { keyed });
    await queue.subscribe();
    return queue;
  };
  const many = await bench.compare("Single-row posts from 32 producers", "thousand posts a second", {
    outbox: () => from32(new OutboxQueue(outbox)),
    keyless: async () => from32(await subscribed(false)),
    keyed: async () => from32(await subscribed(true)),
  });
  bench.target("keyless / outbox", many.keyless / many.outbox, { atLeast: 2 });

  const samples = bodies.slice(0, bench.size(300));
  const queue = await OdpQueue.create(service.http);
  const subscription = await queue.subscribe();
  const { http } = service;
  const p99 = async (measure: (body: Buffer) => Promise<number>): Promise<number> => {
    const times: number[] = [];
    for (const body of samples) times.push((await measure(body)) * 1000);
    return percentile(times, 99);
  };
  const alone = (target: OdpQueue | OutboxQueue) => () =>
    p99((body) => setTimeout(3).then(() => seconds(() => target.post([body]))));
  const lone = await bench.compare("One row, 99th percentile", "ms", {
    "lone post to the outbox": alone(new OutboxQueue(outbox)),
    "lone post": alone(await subscribed(false)),
    "from post to the long poll's row": () =>
      p99(async (body) => {
        const waiting = http.json("POST", `/v1/subscriptions/${subscription}/requests`, { wait: 30 });
        const arrived = waiting.then(async ({ links }) =>
          assert.equal((await http.json("GET", links.rows)).rows.length, 1),
        );
        await setTimeout(3);
        const time = await seconds(() => Promise.all([queue.post([body]), arrived]));
        await http.json("POST", (await waiting).links.confirm);
        return time;
      }),
  });
  bench.target("post to subscriber / lone post", lone["from post to the long poll's row"] / lone["lone post"], {
    atMost: 5,
  });
}
