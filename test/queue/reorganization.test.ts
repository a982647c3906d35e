import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { hasConcurrency, queryOnce } from "../support/database.ts";
import { defineOrders, movableClock, orderFields, orders } from "../support/orders.ts";
import { TestProvider } from "../support/provider.ts";

let api: TestProvider;
let clock: ReturnType<typeof movableClock>;

beforeEach(async () => {
  clock = movableClock();
  api = await new TestProvider().start({ clock });
});
afterEach(() => api.stop());

const unschedule = () => api.ok("PUT", "/v1/settings/retention", { schedule: "0 0 0 29 2 *" });
const deletedAfter = async (hours) => {
  clock.advanceHours(hours);
  return (await api.reorganize()).deletedRows;
};

describe("reorganization", () => {
  beforeEach(unschedule);

  it("deletes only what all have confirmed, 24 hours after the last did, and never leaves a silent gap", async () => {
    const name = await defineOrders(api);
    const quick = await api.subscribe(name, { initialData: false });
    const slow = await api.subscribe(name, { initialData: false, subscriber: "SLOW" });
    await api.post(name, orders(3));
    const request = await api.open(quick);
    await api.pull(quick);
    expect(await deletedAfter(24 * 400)).toBe(0);
    expect((await api.get(`/v1/queues/${name}`)).heldBy).toMatchObject([
      { kind: "subscription", name: "SLOW", rows: 3, until: null },
    ]);

    await api.pull(slow);
    expect(await deletedAfter(23.9)).toBe(0);
    clock.advanceHours(0.2);
    expect(await api.reorganize({ dryRun: true })).toMatchObject({ dryRun: true, deletedRows: 3, expiredRequests: 2 });
    expect(await api.fetch(request)).toHaveLength(3);
    expect(await api.reorganize()).toMatchObject({
      deletedRows: 3,
      expiredRequests: 2,
      queues: [{ datasource: name }],
    });

    expect(await api.get(`/v1/queues/${name}`)).toMatchObject({
      rows: 0,
      units: 0,
      bytes: 0,
      compressedBytes: 0,
      heldBy: [],
    });
    expect((await api.get(request.links.self)).status).toBe("expired");
    expect((await api.call("GET", request.links.rows)).status).toBe(410);
    expect((await api.call("POST", `${quick.links.self}/rewind`, { request: request.id })).status).toBe(410);
    await api.post(name, orders(1, 3));
    expect(await api.pull(quick)).toMatchObject(orders(1, 3));
    expect((await api.get("/v1/reorganizations")).items.map(({ deletedRows }) => deletedRows)).toEqual([3, 3, 0, 0]);
  });

  it("drops unconfirmed data by the highest relevance, and tells the subscribers that it overran", async () => {
    const subscriptions = [];
    for (const levels of [
      ["low", "low"],
      ["low", "medium"],
      ["low", "critical"],
    ]) {
      const name = await defineOrders(api);
      for (const [index, relevance] of levels.entries()) {
        subscriptions.push(await api.subscribe(name, { initialData: false, process: `P${index}`, relevance }));
      }
      await api.post(name, orders(2));
    }
    expect([
      await deletedAfter(24 * 6),
      await deletedAfter(48),
      await deletedAfter(24 * 24),
      await deletedAfter(9000),
    ]).toEqual([0, 2, 2, 0]);
    const { items } = await api.get("/v1/subscriptions");
    expect(items.map(({ status }) => status)).toEqual(["expired", "expired", "expired", "expired", "active", "active"]);
    expect((await api.call("POST", subscriptions[0].links.requests)).body).toMatchObject({
      status: 410,
      code: "data-reorganized",
    });
  });

  it("keeps a keyless queue whole, unless it has no history", async () => {
    const fields = [{ ...orderFields[0], key: false }, orderFields[2]];
    const [whole, fleeting] = [
      await defineOrders(api, { fields }),
      await defineOrders(api, { fields, history: false }),
    ];
    for (const name of [whole, fleeting]) await api.post(name, orders(2));
    expect([await deletedAfter(1), await deletedAfter(24)]).toEqual([0, 2]);
    expect(await api.pull(await api.subscribe(whole))).toHaveLength(2);
    expect((await api.call("POST", `/v1/datasources/${fleeting}/requests`)).status).toBe(410);
    expect((await api.call("POST", (await api.subscribe(fleeting)).links.requests)).status).toBe(410);
  });

  it("records nothing for a keyed source that nobody holds, and works through many batches", async () => {
    const name = await defineOrders(api);
    await api.post(name, orders(1));
    expect((await api.get(`/v1/queues/${name}`)).rows).toBe(0);
    const subscription = await api.subscribe(name, { initialData: false });
    for (const row of orders(210, 1)) await api.post(name, [row]);
    await api.pull(subscription);
    expect(await api.reorganize({ recoveryHours: 0 })).toMatchObject({ deletedRows: 210, deletedUnits: 210 });
  });

  it("clears finished and abandoned full requests, and old idempotency keys", async () => {
    const name = await defineOrders(api);
    const post = (rows) => api.call("POST", `/v1/datasources/${name}/changes`, rows, { "idempotency-key": "k" });
    await post(orders(2));
    const [finished, abandoned] = [
      await api.ok("POST", `/v1/datasources/${name}/requests`),
      await api.ok("POST", `/v1/datasources/${name}/requests`),
    ];
    await api.fetch(finished);
    await api.confirm(finished);
    expect((await api.reorganize({ recoveryHours: 0 })).expiredRequests).toBe(1);
    await deletedAfter(24 * 6);
    expect((await api.get(abandoned.links.self)).status).toBe("expired");
    expect(await queryOnce(api.database.url, "select from odp.units")).toEqual([]);
    expect((await post(orders(3))).status).toBe(422);
    await deletedAfter(25);
    expect((await post(orders(3))).status).toBe(200);
  });
});

describe("the scheduled run", () => {
  const runs = async () => (await api.get("/v1/reorganizations")).items;
  const waitOptions = { timeout: 20_000 };

  it.skipIf(!hasConcurrency)("comes at 01:23:45, once however many instances there are", async () => {
    const others = await Promise.all([api.startInstance(), api.startInstance()]);
    clock.advanceHours(13 + 23 / 60 + 44 / 3600);
    await api.restart();
    expect(await runs()).toEqual([]);
    clock.advanceHours(2 / 3600);
    await Promise.all([api.restart(), api.startInstance().then((late) => others.push(late))]);
    await vi.waitFor(async () => expect(await runs()).not.toEqual([]), waitOptions);
    await Promise.all(others.map((other) => other.stop()));
    expect(await runs()).toMatchObject([{ trigger: "schedule" }]);
  });

  it("is caught up once after downtime", async () => {
    await api.server.stop();
    clock.advanceHours(24 * 5);
    await api.start();
    await vi.waitFor(async () => expect(await runs()).toMatchObject([{ trigger: "schedule" }]), waitOptions);
    await api.restart();
    expect(await runs()).toHaveLength(1);
  });

  it("refuses a schedule that is no cron pattern", async () => {
    expect((await api.call("PUT", "/v1/settings/retention", { schedule: "nightly" })).body.detail).toContain(
      "cron pattern",
    );
    expect((await api.get("/v1/settings/retention")).schedule).toBe("45 23 1 * * *");
  });
});
