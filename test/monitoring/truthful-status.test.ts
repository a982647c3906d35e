import { beforeAll, describe, expect, it } from "vitest";
import { defineOrders, movableClock, orderFields, orders } from "../support/orders.ts";
import { type Json, useProvider } from "../support/provider.ts";

const clock = movableClock();
const api = useProvider({ clock });
const statusOf = ({ links }: Json) => api.get(links.self);

beforeAll(() => api.ok("PUT", "/v1/settings/retention", { schedule: "0 0 0 29 2 *" }));

describe("a subscription's status", () => {
  it("stays stalled when an operator rewinds it", async () => {
    const name = await defineOrders(api);
    const subscription = await api.subscribe(name, { initialData: false });
    await api.post(name, orders(1));
    await api.pull(subscription);
    await api.post(name, orders(1, 1));
    clock.advanceHours(30);
    const { confirmedAt, lastRequest } = await statusOf(subscription);
    await api.ok("POST", `${subscription.links.self}/rewind`, { request: lastRequest });
    expect(await statusOf(subscription)).toMatchObject({ confirmedAt, flags: ["stalled"], pendingRows: 2 });
  });

  it("flags an OData consumer only for what it has not read", async () => {
    const name = await defineOrders(api);
    const read = async (address: string) => {
      const headers = { prefer: "odata.track-changes, odata.maxpagesize=2" };
      const path = `/sap/opu/odata/sap/Z_${name}_SRV/${address.split("_SRV/").at(-1)}`;
      return (await api.as("reader", "any").ok("GET", path, undefined, headers)).d;
    };
    const statusAfter = async (hours: number) => {
      clock.advanceHours(hours);
      return (await api.get(`/v1/subscriptions?datasource=${name}`)).items[0];
    };
    await api.post(name, orders(1, 9));
    const init = await read(`EntityOf${name}?$format=json`);
    expect(await statusAfter(30)).toMatchObject({ flags: [], readUpTo: 0 });
    await api.post(name, orders(3));
    const firstPage = await read(init.__delta);
    expect(await statusAfter(2)).toMatchObject({ flags: ["unconfirmed"], readUpTo: null });
    await read(firstPage.__next);
    expect(await statusAfter(30)).toMatchObject({ flags: [], pendingRows: 3, readUpTo: 3 });
    await api.post(name, orders(1, 3));
    expect(await statusAfter(30)).toMatchObject({ flags: ["stalled"] });
  });

  it("flags one that never loads its init", async () => {
    const subscription = await api.subscribe(await defineOrders(api));
    expect(await statusOf(subscription)).toMatchObject({ status: "new", flags: [] });
    clock.advanceHours(26);
    expect(await statusOf(subscription)).toMatchObject({ status: "new", flags: ["stalled"] });
  });
});

describe("reorganization", () => {
  it("names who will lose rows, after which nothing is pending for them", async () => {
    const name = await defineOrders(api);
    const subscription = await api.subscribe(name, { initialData: false, relevance: "low" });
    const uninitialized = await api.subscribe(name, { subscriber: "NEW", relevance: "low" });
    await api.post(name, orders(200));
    clock.advanceHours(8 * 24);
    await api.post(name, orders(10, 200));
    const expired = [{ id: subscription.id, datasource: name, subscriber: "BW", process: "", lostRows: 200 }];
    expect((await api.reorganize({ dryRun: true })).expiredSubscriptions).toEqual(expired);
    expect((await api.reorganize()).expiredSubscriptions).toEqual(expired);

    expect(await statusOf(subscription)).toMatchObject({ pendingRows: 0, pendingSince: null, lostRows: 200 });
    expect(await statusOf(uninitialized)).toMatchObject({ pendingRows: 10, lostRows: 0 });
    expect(await api.get(`/v1/queues/${name}`)).toMatchObject({ rows: 10, pendingRows: 10 });
    expect((await api.reorganize()).expiredSubscriptions).toEqual([]);
  });

  it("does what its dry run said, also when it takes several batches", async () => {
    const name = await defineOrders(api);
    const medium = await api.subscribe(name, { initialData: false, relevance: "medium" });
    for (let unit = 0; unit < 201; unit++) await api.post(name, orders(1, unit));
    clock.advanceHours(24 * 24);
    const low = await api.subscribe(name, { subscriber: "LOW", initialData: false, relevance: "low" });
    await api.post(name, orders(5, 201));
    clock.advanceHours(8 * 24);
    const { queues, expiredSubscriptions } = await api.reorganize({ dryRun: true });
    expect(expiredSubscriptions).toMatchObject([{ id: medium.id, lostRows: 201 }]);
    expect(await api.reorganize()).toMatchObject({ queues, expiredSubscriptions });
    expect((await statusOf(low)).status).toBe("active");
  });

  it("counts the snapshots that it deletes, also that of a rewound init", async () => {
    const name = await defineOrders(api);
    await api.post(name, orders(30));
    const [kept, rewound] = [await api.subscribe(name), await api.subscribe(name, { subscriber: "REWOUND" })];
    for (const subscription of [kept, rewound]) await api.pull(subscription);
    await api.ok("POST", `${rewound.links.self}/rewind`, { request: (await statusOf(rewound)).lastRequest });
    const freed = async (dryRun: boolean) =>
      (await api.reorganize({ dryRun, recoveryHours: 0 })).queues.find(({ datasource }: Json) => datasource === name);
    const foretold = await freed(true);
    expect(foretold).toMatchObject({ deletedRows: 60, snapshotRows: 60, deletedUnits: 2, expiredRequests: 1 });
    expect(foretold.freedBytes).toBeGreaterThan(0);
    expect([await freed(false), await freed(false)]).toEqual([foretold, undefined]);
  });

  it("lists a subscriber that holds rows without end before a setup table that holds the same", async () => {
    const name = await defineOrders(api, { source: { kind: "push", initFrom: "setup" } });
    await api.ok("PUT", `/v1/datasources/${name}/setup-table`);
    await api.subscribe(name, { initialData: false });
    await api.post(name, orders(2));
    expect((await api.get(`/v1/queues/${name}`)).heldBy).toMatchObject([{ name: "BW" }, { kind: "setup" }]);
  });
});

describe("settings", () => {
  it("keeps each of several changes that arrive together", async () => {
    const changes = [{ recoveryHours: 30 }, { lowRelevanceDays: 8 }, { mediumRelevanceDays: 40 }];
    await Promise.all(changes.map((change) => api.ok("PUT", "/v1/settings/retention", change)));
    expect(await api.get("/v1/settings/retention")).toMatchObject(Object.assign({}, ...changes));
  });

  it.each([
    ["0 0 0 30 2 *", "never fires"],
    ["0 0 0 1 1 * 2020", "never fires"],
    ["2099-01-01T00:00:00", "fires only once"],
  ])("refuses the schedule %s", async (schedule, fault) => {
    const queued = { fields: orderFields, source: { kind: "push", update: "queued", schedule } };
    expect((await api.call("PUT", "/v1/settings/retention", { schedule })).body.detail).toContain(fault);
    expect((await api.call("PUT", "/v1/datasources/UNSCHEDULED", queued)).body.detail).toContain(fault);
  });
});

describe("looking for things", () => {
  it("finds items by any part of their names, description or status", async () => {
    await api.define("SOUGHT", { fields: orderFields, description: "Returns at 100% off" });
    const subscription = await api.subscribe("SOUGHT", { subscriber: "Warehouse", process: "Nightly load" });
    await api.pull(subscription);
    const found = async (list: string, search: string) =>
      (await api.get(`/v1/${list}?${new URLSearchParams({ search })}`)).items.map(
        (item: Json) => item.datasource ?? item.name,
      );
    for (const [list, search] of [
      ["queues", "turns 100%"],
      ["queues", "wareh"],
      ["datasources", "RET*OFF push"],
      ["subscriptions", "house · night active"],
      ["requests", "ough nightly init"],
    ] as const) {
      expect(await found(list, search), `${list}: ${search}`).toEqual(["SOUGHT"]);
      expect(await found(list, `${search} 1_0`)).toEqual([]);
    }
  });

  it("opens a request on the first rows that its selection or its fields let through", async () => {
    const name = await defineOrders(api);
    await api.post(name, orders(12_000));
    const selection = [{ field: "ID", low: "011999" }];
    const subscriptions = [
      await api.subscribe(name, { initialData: false, selection }),
      await api.subscribe(name, { initialData: false, subscriber: "NARROW", fields: ["REGION"] }),
    ];
    await api.post(
      name,
      orders(12_000).map(({ ID }) => ({ ID, AMOUNT: "2.00", REGION: ID === "011999" ? "EU" : "" })),
    );
    for (const subscription of subscriptions) {
      const { links } = await api.open(subscription);
      expect((await api.get(`${links.self}/changes`)).items).toMatchObject([{ after: { ID: "011999" } }]);
    }
  });

  it("previews a selection page by page, from posted rows as from a file", async () => {
    const [keyed, keyless] = [
      await defineOrders(api),
      await defineOrders(api, { fields: [{ ...orderFields[0], key: false }] }),
    ];
    const rows = orders(30).map(({ ID }) => ({ ID }));
    for (const name of [keyed, keyless]) await api.post(name, rows);
    await api.ok("PUT", "/v1/files/paged.csv", `ID\n${rows.map(({ ID }) => ID).join("\n")}\n`);
    const file = await defineOrders(api, { fields: [orderFields[0]], source: { kind: "file", file: "paged.csv" } });
    for (const name of [keyed, keyless, file]) {
      const page = (skip: number) =>
        api.ok("POST", `/v1/datasources/${name}/preview`, {
          selection: [{ field: "ID", option: "GE", low: "000020" }],
          skip,
          packageSize: 4,
          calls: 1,
        });
      expect(await page(4)).toMatchObject({ rows: rows.slice(24, 28), complete: false });
      expect(await page(8)).toMatchObject({ rows: rows.slice(28), complete: true });
    }
  });
});

it("answers a browser with a page where a program gets a problem document", async () => {
  const { status, body } = await api.call("GET", "/<b>", undefined, { accept: "text/html,*/*" });
  expect([status, body]).toEqual([404, expect.stringMatching(/^<!doctype html>/)]);
  expect((await api.call("GET", "/v1/queues/NOPE", undefined, { accept: "text/html" })).body.code).toBe("not-found");
});
