import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { type Bench, percentile, seconds } from "../harness/bench.ts";
import { copyTable } from "../harness/copy-table.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { contentTypes, orderBodies } from "../harness/orders.ts";
import type { Server } from "../harness/server-process.ts";

/** A million rows in one post and in one init: time, memory, and what other callers feel meanwhile. */
export default async function large(bench: Bench): Promise<void> {
  const rows = bench.size(1_000_000);
  const service = await bench.service();
  const queue = await OdpQueue.create(service.http, { keyed: true });
  const ndjson = orderBodies(rows, { format: "ndjson" });
  await watched(bench, service, "one NDJSON post", rows, async () => {
    const headers = { "content-type": contentTypes.ndjson };
    assert.equal(
      (await service.http.json("POST", `/v1/datasources/${queue.name}/changes`, Readable.from(ndjson), headers))
        .created,
      rows,
    );
  });
  ndjson.length = 0;

  const inArray = bench.size(18_000);
  const [array, other] = [
    orderBodies(inArray, { perPost: inArray }),
    await OdpQueue.create(service.http, { keyed: true }),
  ];
  await watched(bench, service, "one JSON array of 8 MiB", inArray, async () =>
    assert.equal(await other.post(array), inArray),
  );

  const table = await copyTable(bench, rows);
  await table.load();
  const reader = await bench.service({ databaseUrl: service.databaseUrl });
  const init = async (): Promise<number> => {
    const subscription = await queue.subscribe({ initialData: true });
    const time = await seconds(async () => {
      const { links } = await reader.http.json("POST", `/v1/subscriptions/${subscription}/requests`);
      await reader.http.json("GET", `${links.self}?wait=300`);
      assert.equal((await reader.http.count(`${links.rows}?format=ndjson`)).count, rows);
    });
    await reader.http.json("DELETE", `/v1/subscriptions/${subscription}`);
    return time;
  };
  const times = await bench.compare(
    "Init, from open to last byte",
    "seconds",
    {
      "psql COPY as JSON": () => seconds(async () => assert.equal(await table.readAsJson(), rows)),
      init,
    },
    3,
  );
  bench.target("init / psql COPY as JSON", times.init / times["psql COPY as JSON"], { atMost: 0.8 });
  await watched(bench, reader, "one init", rows, init);
}

async function watched(
  bench: Bench,
  server: Server,
  title: string,
  rows: number,
  work: () => Promise<unknown>,
): Promise<void> {
  // Each reading of the metrics starts the longest stall anew.
  const longestStall = async (): Promise<number> =>
    Number(/^nodejs_eventloop_lag_max_seconds (.+)$/m.exec(await text(await server.http.send("GET", "/metrics")))![1]) *
    1000;
  await longestStall();
  const calls: number[] = [];
  let time = 0;
  const finished = server.peakRss(async () => (time = await seconds(work)));
  for (
    let peak: number | undefined;
    peak === undefined;
    peak = await Promise.race([finished, setTimeout(10, undefined)])
  ) {
    calls.push((await seconds(() => server.http.json("GET", "/health/ready"))) * 1000);
  }
  console.log(`During ${title}`);
  bench.note("thousand rows a second", rows / time / 1000);
  bench.note("p99 of a health call, ms", percentile(calls, 99));
  bench.target("longest stall of the event loop, ms", await longestStall(), { atMost: 100 });
  bench.target("peak RSS, MB", await finished, { atMost: 300 });
}
