import assert from "node:assert/strict";
import { type Bench, rate } from "../harness/bench.ts";
import { ODataReader } from "../harness/odata-reader.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { orderBodies } from "../harness/orders.ts";

/** OData V2 JSON in pages of 5,000, beside SAP CAP with its V2 adapter. */
export default async function cap(bench: Bench): Promise<void> {
  const rows = bench.size(100_000);
  const [service, peer] = [await bench.service(), await bench.peer("cap", { ROWS: String(rows) })];
  const queue = await OdpQueue.create(service.http, { keyed: true });
  const reader = new ODataReader(queue);
  await reader.subscribe();
  await queue.post(orderBodies(rows));

  const readCap = async (): Promise<number> => {
    let arrived = 0;
    for (let path: string | undefined = "/odata/v2/orders/Items?$format=json"; path; ) {
      const { count, end } = await peer.http.count(path, '"__metadata"');
      arrived += count;
      path = /"__next":"([^"]+)"/.exec(end)?.[1];
    }
    return arrived;
  };
  const timed = (read: () => Promise<number>) => () => rate(rows, async () => assert.equal(await read(), rows));
  const read = await bench.compare(
    "OData V2 JSON pages",
    "thousand rows a second",
    { CAP: timed(readCap), ours: timed(() => reader.delta({ format: "json" })) },
    3,
  );
  bench.target("ours / CAP", read.ours / read.CAP, { atLeast: 20 });
}
