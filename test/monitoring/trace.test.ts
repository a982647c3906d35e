import { describe, expect, it } from "vitest";
import { defineOrders, orders } from "../support/orders.ts";
import { freshName, type Json, useProvider } from "../support/provider.ts";

const api = useProvider();

const trace = (name: string, field: string, low: string, options = {}) =>
  api.ok("POST", `/v1/datasources/${name}/trace`, { selection: [{ field, low }], ...options });
const outcomes = ({ deliveries }: Json) =>
  Object.fromEntries(
    deliveries.map(({ subscriber, status, request }: Json) => [subscriber, request ? [status, request] : status]),
  );

describe("a trace", () => {
  it("tells each subscriber's request for a change, or why there is none", async () => {
    const name = await defineOrders(api);
    const subscribe = (subscriber: string, options = {}) =>
      api.subscribe(name, { subscriber, initialData: false, ...options });
    const [done, halfWay] = [await subscribe("DONE"), await subscribe("HALF")];
    await subscribe("IDLE");
    await subscribe("US", { selection: [{ field: "REGION", low: "US" }] });
    await subscribe("NARROW", { fields: ["REGION"] });
    await api.post(name, [{ ID: "A", REGION: "EU", AMOUNT: 1 }, { ID: "B" }]);
    const { tsn } = await api.post(name, [{ ID: "A", AMOUNT: 2 }]);
    await subscribe("LATE");
    await subscribe("NEW", { initialData: true });
    const init = await api.open(await subscribe("INIT", { initialData: true }));
    await api.ok("POST", (await api.open(done)).links.cancel);
    const [delivered, open] = [await api.open(done), await api.open(halfWay)];
    await api.fetch(delivered);
    await api.confirm(delivered);

    const { current, items, next } = await trace(name, "ID", "A");
    expect([current, next]).toEqual([[{ ID: "A", REGION: "EU", AMOUNT: "2.00" }], null]);
    expect(items).toMatchObject([
      { position: 0, before: null, after: { AMOUNT: "1.00" }, changed: [] },
      { position: 2, tsn, before: { AMOUNT: "1.00" }, after: { AMOUNT: "2.00" }, changed: ["AMOUNT"] },
    ]);
    expect(outcomes(items[1])).toEqual({
      DONE: ["confirmed", delivered.id],
      HALF: ["ready", open.id],
      IDLE: "pending",
      US: "outside-selection",
      NARROW: "fields-unchanged",
      LATE: "before-subscription",
      NEW: "pending",
      INIT: ["in-init", init.id],
    });

    await api.ok("POST", `${done.links.self}/rewind`, { request: delivered.id });
    expect(outcomes((await trace(name, "ID", "A")).items[0])).toMatchObject({ DONE: "pending", NARROW: "pending" });
  });

  it("finds changes that are older than a field which became nullable later", async () => {
    const name = freshName();
    const define = (...more: object[]) =>
      api.define(name, { fields: [{ name: "ID", type: "INT4", key: true }, ...more] });
    await define();
    await api.subscribe(name);
    await api.post(name, [{ ID: 1 }]);
    for (const nullable of [false, true]) await define({ name: "COUNT", type: "INT4", nullable });
    expect((await trace(name, "COUNT", "0")).items).toMatchObject([{ after: { ID: 1, COUNT: 0 } }]);
  });

  it("finds rows that moved into or out of the selection, page by page across units", async () => {
    const name = await defineOrders(api);
    await api.subscribe(name);
    await api.post(name, orders(1500));
    await api.post(name, [
      { ID: "000003", REGION: "EU" },
      { ID: "000004", REGION: "EU" },
    ]);
    await api.post(name, [
      { ID: "000003", REGION: "US" },
      { ID: "000004", ODQ_CHANGEMODE: "D" },
    ]);
    const first = await trace(name, "REGION", "EU", { limit: 3 });
    const second = await trace(name, "REGION", "EU", { cursor: first.next });
    expect(first).toMatchObject({ current: [], items: [{ position: 1500 }, { position: 1501 }, { position: 1502 }] });
    expect(second).toMatchObject({
      items: [{ before: { ID: "000004" }, after: null }],
      next: null,
      progress: { searched: 1504, total: 1504 },
    });
  });

  it("finds by a value, which Postgres searches for, the same as by a range, for which every line is tested", async () => {
    const fields = [
      { name: "N", type: "INT4", key: true, selectable: false },
      { name: "TEXT", type: "STRING" },
    ];
    const name = await defineOrders(api, { fields });
    await api.subscribe(name);
    const texts = ["7", "a\tb", 'long "quoted" ü\\', ""];
    for (const [index, TEXT] of texts.entries())
      await api.post(name, [
        { N: 7, TEXT },
        { N: 70 + index, TEXT },
      ]);
    await api.post(name, [{ N: 7, ODQ_CHANGEMODE: "D" }]);
    await api.define(name, { fields: [...fields, { name: "ADDED", type: "INT4" }] });
    await api.post(name, [{ N: 1, TEXT: "7", ADDED: 7 }]);
    for (const [field, low] of [["N", "7"], ["ADDED", "0"], ["ADDED", "7"], ...texts.map((text) => ["TEXT", text])]) {
      const byRange = await trace(name, "", "", { selection: [{ field, option: "BT", low, high: low }] });
      expect(byRange.items.length).toBeGreaterThan(0);
      expect(await trace(name, field!, low!)).toEqual(byRange);
    }
  });

  it("shows the stored changes of a source that cannot be read", async () => {
    await api.ok("PUT", "/v1/files/traced.csv", "ID,REGION,AMOUNT\nA,EU,1\n", {
      "content-type": "application/octet-stream",
    });
    const name = await defineOrders(api, { source: { kind: "file", file: "traced.csv", snapshot: true } });
    await api.pull(await api.subscribe(name));
    await api.ok("DELETE", "/v1/files/traced.csv");
    expect(await trace(name, "ID", "A")).toMatchObject({
      current: null,
      currentError: expect.stringContaining("traced.csv"),
      items: [{ position: 0 }],
    });
  });
});
