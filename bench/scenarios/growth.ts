import assert from "node:assert/strict";
import { type Bench, percentile, rate, seconds } from "../harness/bench.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { orderBodies } from "../harness/orders.ts";

/** What must cost the same however long the queue is, and however many subscribers it has. */
export default async function growth(bench: Bench): Promise<void> {
  const block = bench.size(100_000);
  const bodies = orderBodies(block, { format: "csv" });

  const queued = async (blocks: number) => {
    const { http } = await bench.service();
    const queue = await OdpQueue.create(http);
    const path = `/v1/subscriptions/${await queue.subscribe()}/requests`;
    for (let posted = 0; posted < blocks; posted++) await queue.post(bodies, "csv");
    const open = () => http.json("POST", path, { packageSize: 1000 });
    return {
      "Opening a delta": async () => {
        await http.json("POST", (await open()).links.cancel);
        return seconds(async () => assert.equal((await open()).rows, blocks * block));
      },
      "Fetching its last package": async () => {
        const { links, packages } = await open();
        return seconds(async () =>
          assert.ok((await http.count(`${links.self}/packages/${packages}?format=ndjson`)).count > 0),
        );
      },
      "Listing queues": () =>
        seconds(async () => assert.equal((await http.json("GET", "/v1/queues")).items[0].rows, blocks * block)),
    };
  };
  const [short, long] = [await queued(1), await queued(100)];
  const median = (call: () => Promise<number>) => async () => {
    const times: number[] = [];
    while (times.length < 50) times.push((await call()) * 1000);
    return percentile(times, 50);
  };
  for (const call of Object.keys(short) as (keyof typeof short)[]) {
    const times = await bench.compare(call, "ms", { "100k rows": median(short[call]), "10M rows": median(long[call]) });
    bench.target("10M / 100k", times["10M rows"] / times["100k rows"], { atMost: 1.5 });
  }

  const { http } = await bench.service();
  const stored: number[] = [];
  const append = (subscribers: number) => async () => {
    const queue = await OdpQueue.create(http);
    for (let made = 0; made < subscribers; made++) await queue.subscribe();
    const figure = await rate(block, () => queue.post(bodies, "csv"));
    stored[subscribers] = (await http.json("GET", `/v1/queues/${queue.name}`)).compressedBytes;
    return figure;
  };
  const rates = await bench.compare("Append", "thousand rows a second", {
    "1 subscriber": append(1),
    "50 subscribers": append(50),
  });
  bench.target("rate with 50 / with 1", rates["50 subscribers"] / rates["1 subscriber"], { atLeast: 0.9 });
  bench.target("queue size with 50 / with 1", stored[50]! / stored[1]!, { atMost: 1 });
}
