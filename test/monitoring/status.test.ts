import { beforeAll, describe, expect, it } from "vitest";
import { queryOnce } from "../support/database.ts";
import { defineOrders, movableClock, orderFields, orders } from "../support/orders.ts";
import { type Json, useProvider } from "../support/provider.ts";

const clock = movableClock();
const api = useProvider({ clock });

beforeAll(() => api.ok("PUT", "/v1/settings/retention", { schedule: "0 0 0 29 2 *" }));

async function everyPage(path: string) {
  const items: Json[] = [];
  for (let cursor = ""; ; ) {
    const page = await api.get(`${path}&limit=2${cursor}`);
    items.push(...page.items);
    if (!page.next) return items;
    cursor = `&cursor=${page.next}`;
  }
}

describe("sorted lists", () => {
  const sizes = { SA: 3, S_B: 1, S_C: 3, S_D: 5, SXE: 3 };

  beforeAll(async () => {
    for (const [name, size] of Object.entries(sizes)) {
      await api.define(name, { fields: orderFields });
      const subscription = await api.subscribe(name, { subscriber: `bw ${size}`, initialData: false });
      await api.post(name, orders(size));
      await api.open(subscription);
    }
  });

  it("keeps queues in order across pages, ties included", async () => {
    const names = async (query: string) => (await everyPage(`/v1/queues?${query}`)).map(({ name }) => name);
    expect(await names("pattern=s*&sort=-rows")).toEqual(["S_D", "SA", "S_C", "SXE", "S_B"]);
    expect(await names("pattern=s*&sort=pendingRows")).toEqual(["S_B", "SA", "S_C", "SXE", "S_D"]);
    expect(await names("pattern=s_%2B&sort=-name")).toEqual(["S_D", "S_C", "S_B"]);
    expect(await names("pattern=%25")).toEqual([]);
  });

  it("sorts and filters subscriptions and requests", async () => {
    const behind = await everyPage("/v1/subscriptions?pattern=S*&sort=-pendingRows");
    expect(behind.map(({ pendingRows }) => pendingRows)).toEqual([5, 3, 3, 3, 1]);
    expect(await everyPage("/v1/subscriptions?subscriber=W 3&sort=subscriber")).toHaveLength(3);
    expect((await everyPage("/v1/requests?sort=rows")).map(({ rows }) => rows)).toEqual([1, 3, 3, 3, 5]);
  });

  it("refuses the cursor of another order", async () => {
    const { next } = await api.get("/v1/queues?limit=1");
    expect((await api.call("GET", `/v1/queues?sort=rows&cursor=${next}`)).body.code).toBe("invalid-request");
  });

  it("sums up the queues", async () => {
    expect(await api.get("/v1/overview")).toMatchObject({ queues: 5, requests: 5, rows: 15 });
    expect(await api.get("/v1/clock")).toEqual({ now: clock.now().toISOString(), timeZone: "UTC" });
  });

  it("lists units newest first", async () => {
    for (const first of [10, 20]) await api.post("S_B", orders(2, first));
    expect((await everyPage("/v1/queues/S_B/units?sort=-from")).map(({ from }) => from)).toEqual([3, 1, 0]);
  });
});

describe("flags", () => {
  it("marks a subscriber that holds data and a request that stays unconfirmed, but not an idle subscriber", async () => {
    const [name, quiet] = [await defineOrders(api), await defineOrders(api)];
    const [asleep, stuck] = [
      await api.subscribe(name, { subscriber: "ASLEEP", initialData: false }),
      await api.subscribe(name, { subscriber: "STUCK", initialData: false }),
    ];
    const idle = await api.subscribe(quiet, { initialData: false });
    const flagsOf = async ({ links }: Json) => (await api.get(links.self)).flags;
    const posted = clock.now().toISOString();
    await api.post(name, orders(2));
    await api.open(stuck);
    expect(await flagsOf(stuck)).toEqual([]);

    clock.advanceHours(2);
    expect([await flagsOf(asleep), await flagsOf(stuck)]).toEqual([[], ["unconfirmed"]]);
    clock.advanceHours(24);
    await api.post(quiet, orders(1));
    await api.pull(stuck);
    expect([await flagsOf(stuck), await flagsOf(idle)]).toEqual([[], []]);
    expect((await api.get(`/v1/subscriptions?datasource=${name}&flagged`)).items).toMatchObject([
      { id: asleep.id, flags: ["stalled"], pendingSince: posted },
    ]);
    expect((await api.get("/v1/queues?pattern=Z*&flagged")).items).toMatchObject([{ name, flags: ["stalled"] }]);

    await api.ok("PUT", "/v1/settings/flags", { stalledAfterHours: 48 });
    expect(await flagsOf(asleep)).toEqual([]);
  });
});

describe("a queue's status", () => {
  it("foretells what reorganization deletes, overdue data included", async () => {
    const name = await defineOrders(api);
    const subscription = await api.subscribe(name, { initialData: false, relevance: "low" });
    for (let day = 0; day < 10; day++) {
      await api.post(name, orders(day + 1, day * 100));
      clock.advanceHours(25);
    }
    expect(await api.get(`/v1/queues/${name}`)).toMatchObject({ rows: 55, unheldRows: 0, deletableRows: 10 });
    expect((await api.reorganize()).queues).toContainEqual(
      expect.objectContaining({ datasource: name, deletedRows: 10 }),
    );
    expect((await api.get(subscription.links.self)).flags).toEqual(["expired"]);
  });

  it("keeps count of requests as they come and go", async () => {
    const name = await defineOrders(api);
    const subscription = await api.subscribe(name);
    for (let pull = 0; pull < 3; pull++) await api.pull(subscription);
    await api.ok("POST", `/v1/datasources/${name}/requests`);
    expect((await api.get(`/v1/queues/${name}`)).requests).toBe(4);
    await api.ok("DELETE", subscription.links.self);
    expect((await api.get(`/v1/queues/${name}`)).requests).toBe(1);
  });
});

describe("history", () => {
  it("is recorded while nobody looks, and outlives reorganization and thinning", async () => {
    const name = await defineOrders(api);
    const subscription = await api.subscribe(name, { initialData: false });
    const jobsAreDue = "select from odp.scheduled_jobs where due_at <= $1";
    const pass = async (hours: number) => {
      clock.advanceHours(hours);
      await expect.poll(() => queryOnce(api.database.url, jobsAreDue, [clock.now()]), { timeout: 20_000 }).toEqual([]);
    };
    const busySteps = async (range: string) => {
      const { steps } = await api.get(`/v1/queues/${name}/history?range=${range}`);
      return steps.flatMap((step: Json) =>
        step.postedRows ? [[step.postedRows, step.pendingRows[subscription.id]]] : [],
      );
    };

    await api.post(name, orders(7));
    await pass(0.1);
    // Too little for another sample to fall due.
    clock.advanceHours(0.01);
    await api.pull(subscription);
    await api.reorganize({ recoveryHours: 0 });
    await api.post(name, orders(2, 7));
    expect(await busySteps("hour")).toEqual([
      [7, 7],
      [2, 2],
    ]);
    await pass(72);
    expect(await busySteps("week")).toEqual([
      [7, 7],
      [2, 2],
    ]);
  });
});
