import assert from "node:assert/strict";
import { type Bench, seconds } from "../harness/bench.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { orderBodies, orderItem } from "../harness/orders.ts";

/** Every stored change of one order, in a short queue and in a long one. */
export default async function trace(bench: Bench): Promise<void> {
  const { http } = await bench.service();
  const queue = await OdpQueue.create(http);
  const selection = [{ field: "VBELN", low: orderItem(4711).VBELN }];
  const bodies = orderBodies(100_000, { perPost: 20_000, format: "csv" });
  let posts = 0;
  for (const wanted of [1, bench.size(100)]) {
    for (; posts < wanted; posts++) await queue.post(bodies, "csv");
    let found = 0;
    const taken = await seconds(async () => {
      for (let cursor: string | null | undefined; cursor !== null; ) {
        const page = await http.json("POST", `/v1/datasources/${queue.name}/trace`, { selection, cursor });
        [found, cursor] = [found + page.items.length, page.next];
      }
    });
    assert.equal(found, 4 * posts);
    bench.note(`seconds to trace an order in ${(posts * 100_000).toLocaleString("en")} changes`, taken);
  }
}
