import { describe, expect, it } from "vitest";
import { brief, defineOrders, movableClock, orders } from "../support/orders.ts";
import { useProvider } from "../support/provider.ts";

const clock = movableClock();
const api = useProvider({ clock });

async function subscribed(options = {}, definition = {}) {
  const name = await defineOrders(api, definition);
  return { name, subscription: await api.subscribe(name, { initialData: false, ...options }) };
}

describe("a subscription", () => {
  it("is the same when made again, and conflicts with another selection", async () => {
    const datasource = await defineOrders(api);
    const make = (low) =>
      api.call("POST", "/v1/subscriptions", { datasource, subscriber: "BW", selection: [{ field: "REGION", low }] });
    const [first, again, other] = [await make("EU"), await make("EU"), await make("US")];
    expect([first.status, again.status, other.status]).toEqual([201, 200, 409]);
    expect(again.body.id).toBe(first.body.id);
  });

  it("gets an init and then deltas, whose positions join up", async () => {
    const name = await defineOrders(api);
    await api.post(name, orders(2));
    const subscription = await api.subscribe(name, { fields: ["amount"] });
    await api.post(name, orders(1, 2));
    const init = await api.open(subscription);
    await api.post(name, orders(1, 3));
    expect(init).toMatchObject({ mode: "init", status: "ready", rows: 3, fields: ["ID", "AMOUNT"] });
    expect(brief(await api.fetch(init))).toEqual(["C/1 000000 1.00", "C/1 000001 1.00", "C/1 000002 1.00"]);
    await api.confirm(init);
    expect(await api.get(subscription.links.self)).toMatchObject({ status: "active", pendingRows: 1 });
    const delta = await api.open(subscription);
    expect(delta).toMatchObject({ mode: "delta", rows: 1, from: init.to, previous: init.id, lowerTsn: init.upperTsn });
  });

  it("is independent of others, and a change is stored once however many there are", async () => {
    const { name, subscription } = await subscribed();
    const other = await api.subscribe(name, { subscriber: "OTHER", initialData: false });
    await api.post(name, orders(5));
    expect(await api.pull(subscription)).toHaveLength(5);
    expect(await api.get(other.links.self)).toMatchObject({ pointer: 0, pendingRows: 5 });
    expect(await api.get(`/v1/queues/${name}`)).toMatchObject({ subscriptions: 2, rows: 5, units: 1 });
    expect(await api.pull(other)).toHaveLength(5);
  });

  it("gets a row that moves out of its selection as a delete, and one that moves in as a create", async () => {
    const { name, subscription } = await subscribed(
      { selection: [{ field: "REGION", low: "EU" }] },
      { deltaProcess: "ABR" },
    );
    await api.post(
      name,
      ["US", "EU", "ASIA", "US"].map((REGION) => ({ ID: "A", REGION, AMOUNT: 5 })),
    );
    expect(brief(await api.pull(subscription))).toEqual(["C/1 A EU 5.00", "D/-1 A EU -5.00"]);
  });

  it("is refused for a source that is not released", async () => {
    const datasource = await defineOrders(api, { released: false });
    expect((await api.call("POST", "/v1/subscriptions", { datasource, subscriber: "BW" })).body.code).toBe(
      "not-released",
    );
  });
});

describe("a request", () => {
  it("is delivered again until it is confirmed, and never changes", async () => {
    const { name, subscription } = await subscribed();
    await api.post(name, orders(3));
    const first = await api.call("POST", subscription.links.requests);
    const rows = await api.fetch(first.body);
    await api.post(name, [{ ID: "000000", AMOUNT: 9 }]);
    const again = await api.call("POST", subscription.links.requests);
    expect([first.status, again.status, again.body.id]).toEqual([201, 200, first.body.id]);
    expect(await api.confirm(first.body)).toMatchObject({ status: "confirmed", alreadyConfirmed: false });
    expect(await api.confirm(first.body)).toMatchObject({ alreadyConfirmed: true });
    expect(await api.fetch(first.body)).toEqual(rows);
  });

  it("comes in packages in any order, and is confirmed only when each was fetched", async () => {
    const { name, subscription } = await subscribed();
    await api.post(name, orders(2500));
    const request = await api.open(subscription, { packageSize: 700 });
    const fetchPackage = (number, query = "") => api.get(`${request.links.self}/packages/${number}${query}`);
    const [fourth, first, third] = await Promise.all([4, 1, 3].map((number) => fetchPackage(number)));
    await fetchPackage(2, "?peek=true");
    expect((await api.call("POST", request.links.confirm)).body).toMatchObject({
      status: 409,
      code: "not-fetched",
      package: 2,
    });
    const second = await api.get(first.next);
    expect([first, second, third, fourth].flatMap(({ rows }) => rows)).toMatchObject(orders(2500));
    expect(fourth).toMatchObject({ package: 4, next: null });
    expect((await api.call("GET", `${request.links.self}/packages/5`)).status).toBe(404);
    await api.confirm(request);
    const { items } = await api.get(request.links.units);
    expect(items.map(({ rows }) => rows)).toEqual([1000, 1000, 500]);
    expect(items.reduce((sum, unit) => sum + unit.compressedBytes, 0)).toBe(request.compressedBytes);
    expect(request.compressionRate).toBeGreaterThan(50);
  });

  it("keeps the two images of an update in one package", async () => {
    const { name, subscription } = await subscribed({}, { deltaProcess: "ABR" });
    await api.post(name, [
      { ID: "A", AMOUNT: 1 },
      { ID: "A", AMOUNT: 2 },
    ]);
    const request = await api.open(subscription, { packageSize: 1 });
    expect(request).toMatchObject({ rows: 3, packages: 2 });
    expect(brief((await api.get(`${request.links.self}/packages/2`)).rows)).toEqual(["U/-1 A  -1.00", "U/1 A  2.00"]);
  });

  it("is born confirmed if it has no rows", async () => {
    const { name, subscription } = await subscribed({ selection: [{ field: "REGION", low: "EU" }] });
    await api.post(name, orders(2));
    expect(await api.open(subscription)).toMatchObject({ status: "confirmed", rows: 0, packages: 0, from: 0, to: 2 });
    expect(await api.get(subscription.links.self)).toMatchObject({ pendingRows: 0 });
  });

  it("leaves the pointer when cancelled", async () => {
    const { name, subscription } = await subscribed();
    await api.post(name, orders(2));
    const request = await api.open(subscription);
    await api.fetch(request);
    await api.ok("POST", request.links.cancel);
    expect((await api.call("POST", request.links.confirm)).status).toBe(409);
    expect(await api.pull(subscription)).toHaveLength(2);
  });

  it("comes again after a rewind, which cancels it and all later ones", async () => {
    const { name, subscription } = await subscribed();
    const ids = [];
    for (const first of [0, 1, 2]) {
      await api.post(name, orders(1, first));
      await api.pull(subscription);
      ids.push((await api.get(subscription.links.self)).lastRequest);
    }
    const rewind = (request) => api.call("POST", `${subscription.links.self}/rewind`, { request });
    expect((await rewind(ids[1])).body).toMatchObject({ pointer: 1, lastRequest: ids[0], cancelled: ids.slice(1) });
    expect((await rewind(ids[2])).status, "that would skip a change").toBe(409);
    expect(await api.pull(subscription)).toMatchObject(orders(2, 1));
    expect((await api.get(`/v1/requests?subscription=${subscription.id}&status=cancelled`)).items).toHaveLength(2);
  });

  it("is kept from other holders while a lease runs", async () => {
    const { name, subscription } = await subscribed();
    await api.post(name, orders(1));
    const open = async (holder) => (await api.call("POST", subscription.links.requests, { holder })).status;
    expect([await open("a"), await open("b"), await open(undefined), await open("a")]).toEqual([201, 409, 409, 200]);
    clock.advanceHours(0.1);
    expect([await open("b"), await open("a")]).toEqual([200, 409]);
  });

  it("long-polls until a change within the selection comes, and else is empty", async () => {
    const { name, subscription } = await subscribed({ selection: [{ field: "REGION", low: "EU" }] });
    const waiting = api.open(subscription, { wait: 30 });
    await api.post(name, [{ ID: "A", REGION: "US" }]);
    await api.post(name, [{ ID: "B", REGION: "EU" }]);
    const request = await waiting;
    expect(request).toMatchObject({ rows: 1, from: 0, to: 2 });
    await api.pull(subscription);
    expect(await api.open(subscription, { wait: 0.05 })).toMatchObject({ rows: 0 });
  });

  it("in full mode needs no subscription and moves no pointer", async () => {
    const { name, subscription } = await subscribed();
    await api.post(name, [
      { ID: "A", REGION: "EU" },
      { ID: "B", REGION: "US" },
    ]);
    const repair = await api.ok("POST", `/v1/datasources/${name}/requests`, {
      selection: [{ field: "REGION", low: "US" }],
      fields: [],
    });
    expect(brief(await api.fetch(repair))).toEqual(["/0 B"]);
    await api.confirm(repair);
    expect(await api.get(subscription.links.self)).toMatchObject({ pointer: 0, pendingRows: 2 });
  });

  it("has rising TSNs even when the clock steps back", async () => {
    const name = await defineOrders(api);
    const first = await api.post(name, orders(1));
    clock.advanceHours(-5);
    expect((await api.post(name, orders(1, 1))).tsn > first.tsn).toBe(true);
  });

  it.each([
    ["DELETE", "/v1/queues/Z1"],
    ["PUT", "/v1/queues/Z1/units/1"],
    ["PATCH", "/v1/requests/1/packages/1"],
    ["DELETE", "/v1/requests/1/rows"],
  ])("refuses %s %s, since queued data cannot be changed", async (method, path) => {
    expect((await api.call(method, path)).body).toMatchObject({ status: 405, code: "queue-immutable" });
  });
});

describe("a full request as of an earlier request", () => {
  const asOf = (name, { id }) => api.call("POST", `/v1/datasources/${name}/requests`, { asOf: id });

  it("has the rows as they were at its end", async () => {
    const { name, subscription } = await subscribed();
    await api.post(name, orders(2));
    const delta = await api.open(subscription);
    await api.post(name, [{ ID: "000000", AMOUNT: 5 }, { ID: "000001", ODQ_CHANGEMODE: "D" }, ...orders(1, 2)]);
    expect(await api.fetch((await asOf(name, delta)).body)).toMatchObject([
      { ID: "000000", AMOUNT: "1.00" },
      { ID: "000001", AMOUNT: "1.00" },
    ]);
  });

  it("is refused for a full request, for another DataSource's, and once the changes since are gone", async () => {
    const { name, subscription } = await subscribed();
    await api.post(name, orders(1));
    const delta = await api.open(subscription);
    expect((await asOf(name, await api.ok("POST", `/v1/datasources/${name}/requests`))).status).toBe(400);
    expect((await asOf(await defineOrders(api), delta)).status).toBe(400);
    await api.pull(subscription);
    await api.post(name, orders(1, 1));
    await api.pull(subscription);
    clock.advanceHours(48);
    await api.reorganize();
    expect((await asOf(name, delta)).status).toBe(410);
  });
});

it("gives the position and TSN of each delivered row, without counting as a fetch", async () => {
  const { name, subscription } = await subscribed(
    { selection: [{ field: "ID", sign: "E", low: "000001" }] },
    { deltaProcess: "ABR" },
  );
  const [first, second] = [await api.post(name, orders(3)), await api.post(name, [{ ID: "000000", AMOUNT: 5 }])];
  const delta = await api.open(subscription);
  expect(await api.get(`/v1/requests/${delta.id}/packages/1/positions`)).toEqual({
    positions: [1, 3, 4, 4],
    tsns: [first.tsn, first.tsn, second.tsn, second.tsn],
  });
  expect((await api.call("POST", delta.links.confirm)).status).toBe(409);
});
