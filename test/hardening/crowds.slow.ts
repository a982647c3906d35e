import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { connect } from "node:net";
import { describe, expect, it, vi } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { defineOrders, orderFields, orders } from "../support/orders.ts";
import type { Api } from "../support/provider.ts";
import { MiB, startService } from "./service-process.ts";

const waitOptions = { timeout: 120_000, interval: 500 };
const memory = "process_resident_memory_bytes";

async function expectServed(api: Api) {
  const name = await defineOrders(api);
  const subscription = await api.subscribe(name);
  await api.post(name, orders(3));
  expect(await api.pull(subscription)).toHaveLength(3);
}

/** Every call has come as far as it can once the service stops working. */
async function untilIdle(metric: (name: string) => Promise<number>) {
  let seconds = 0;
  await vi.waitFor(async () => {
    const last = seconds;
    seconds = await metric("process_cpu_seconds_total");
    expect(seconds - last).toBeLessThan(0.05);
  }, waitOptions);
}

describe.skipIf(!hasConcurrency)("memory stays bounded and others are served", { timeout: 300_000 }, () => {
  it("while 200 readers stall, and after they vanish", async () => {
    const { api, metric, output } = await startService();
    await api.define("Z", { fields: [...orderFields, { name: "TEXT", type: "STRING" }] });
    await api.post(
      "Z",
      orders(60_000).map((row) => ({ ...row, TEXT: "x".repeat(300) })),
    );
    const request = await api.open(await api.subscribe("Z"));
    const odata = `/sap/opu/odata/SAP/Z_Z_SRV/EntityOfZ`;
    const paths = [...Array(180).fill(request.links.rows), ...Array(10).fill([odata, "/v1/datasources/Z/rows"]).flat()];
    const before = await metric(memory);

    const stalled = await Promise.all(
      paths.map(
        async (path): Promise<IncomingMessage> =>
          (await once(get(api.url + path, { auth: "a:b", agent: false }), "response"))[0],
      ),
    );
    expect(new Set(stalled.map(({ statusCode }) => statusCode))).toEqual(new Set([200]));
    await untilIdle(metric);
    const grown = ((await metric(memory)) - before) / MiB;
    console.info(`200 stalled readers took ${Math.round(grown)} MiB.`);
    expect(grown).toBeLessThan(500);
    await expectServed(api);

    const files = await metric("process_open_fds");
    for (const response of stalled) response.on("error", () => {}).socket.resetAndDestroy();
    await vi.waitFor(
      async () => expect(await metric("process_open_fds")).toBeLessThanOrEqual(files - 205),
      waitOptions,
    );
    expect((await api.call("POST", request.links.confirm)).body.code).toBe("not-fetched");
    expect(await api.fetch(request)).toHaveLength(60_000);
    expect(output.stderr).toBe("");
  });

  it("while 200 uploads stall, which store nothing when they vanish", async () => {
    const { api, metric, output } = await startService();
    const name = await defineOrders(api);
    const [before, files] = [await metric(memory), await metric("process_open_fds")];
    const half = Buffer.from('{"ID":"A"}\n'.repeat(300_000));
    const head = `POST /v1/datasources/${name}/changes HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-ndjson\r\n`;
    const senders = Array.from({ length: 200 }, () => connect(Number(new URL(api.url).port), "127.0.0.1"));
    for (const sender of senders) sender.write(`${head}Content-Length: ${2 * half.length}\r\n\r\n`);
    await Promise.all(senders.map((sender) => new Promise((sent) => sender.write(half, sent))));
    await vi.waitFor(
      async () => expect(await metric("process_open_fds")).toBeGreaterThanOrEqual(files + 400),
      waitOptions,
    );

    const grown = ((await metric(memory)) - before) / MiB;
    console.info(`200 stalled uploads took ${Math.round(grown)} MiB.`);
    expect(grown).toBeLessThan(800);
    await expectServed(api);
    for (const sender of senders) sender.resetAndDestroy();
    await vi.waitFor(async () => expect(await metric("process_open_fds")).toBeLessThan(files + 20), waitOptions);
    expect(await api.state(name)).toEqual([]);
    expect(output.stderr).toBe("");
  });

  it("while 1,000 long polls wait, which one post to each queue then wakes", async () => {
    const { api, metric, output } = await startService();
    const names = await Promise.all(Array.from({ length: 10 }, () => defineOrders(api)));
    const subscriptions = await Promise.all(
      Array.from({ length: 1000 }, (_, n) => {
        const selection = n < 500 ? [{ field: "ID", low: "000000" }] : undefined;
        return api.subscribe(names[n % 10]!, { subscriber: `S${n}`, initialData: false, selection });
      }),
    );
    const before = await metric(memory);
    const polls = Promise.all(subscriptions.map((subscription) => api.open(subscription, { wait: 280 })));
    polls.catch(() => {});
    await untilIdle(metric);

    await expectServed(api);
    const grown = ((await metric(memory)) - before) / MiB;
    console.info(`1,000 long polls took ${Math.round(grown)} MiB.`);
    expect(grown).toBeLessThan(150);
    for (const name of names) await api.post(name, orders(1));
    const ready = await Promise.all((await polls).map(({ links }) => api.get(`${links.self}?wait=60`)));
    expect(ready.map(({ rows }) => rows)).toEqual(subscriptions.map(() => 1));
    expect(output.stderr).toBe("");
  });
});
