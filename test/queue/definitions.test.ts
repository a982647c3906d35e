import { describe, expect, it } from "vitest";
import { brief, defineOrders, orderFields, orders } from "../support/orders.ts";
import { freshName, useProvider } from "../support/provider.ts";

const api = useProvider();
const [id, region, amount] = orderFields;
const put = (name, definition, query = "") => api.call("PUT", `/v1/datasources/${name}${query}`, definition);

describe("a definition", () => {
  it("gets its defaults, and can be sent back as it is shown", async () => {
    const created = await put("%2Fbic%2Fzsales", { fields: orderFields });
    expect(created.status).toBe(201);
    expect(created.body).toMatchObject({ name: "/BIC/ZSALES", deltaProcess: "AIMD", source: { kind: "push" } });
    expect(created.body.fields[2]).toMatchObject({ keyFigure: true, selectable: false, transfer: true });
    expect(await put("%2FBIC%2FZSALES", created.body)).toMatchObject({ status: 200, body: created.body });
  });

  it("is listed by pattern, page by page", async () => {
    for (const name of ["2LIS_B", "2LIS_A", "2LIS_C", "2XLIS"]) await api.define(name, { fields: orderFields });
    const first = await api.get("/v1/datasources?pattern=2lis*&limit=2");
    const second = await api.get(`/v1/datasources?pattern=2lis*&limit=2&cursor=${first.next}`);
    expect([...first.items, ...second.items].map(({ name }) => name)).toEqual(["2LIS_A", "2LIS_B", "2LIS_C"]);
    expect(second.next).toBeNull();
  });

  it.each([
    [{ fields: [id, { name: "N", type: "INT4" }], deltaProcess: "ABR" }, "must state"],
    [{ fields: [id, { name: "N", type: "FLTP", keyFigure: true }], deltaProcess: "ADD" }, "cannot be a key figure"],
    [{ fields: [region], deltaProcess: "AIMD" }, "needs a key"],
    [{ fields: [id, { ...id, name: "id" }] }, "twice"],
    [{ fields: [{ name: "C", type: "CHAR" }] }, "needs a length"],
    [{ fields: [{ ...amount, unitField: "WAERK" }] }, "unknown unitField"],
    [{ fields: [{ name: "ODQ_CHANGEMODE", type: "LANG" }] }, "added to every row"],
    [{ fields: [{ ...id, name: "a b" }] }, "not a field name"],
    [{ fields: [id], deltaProces: "ABR" }, "deltaProces"],
  ])("refuses %j", async (definition, cause) => {
    expect((await put(freshName(), definition)).body).toMatchObject({
      status: 400,
      detail: expect.stringContaining(cause),
    });
  });
});

describe("changing a definition", () => {
  it("keeps data and subscriptions when a field is added or widened, and an open request keeps its columns", async () => {
    const name = await defineOrders(api, { deltaProcess: "ABR" });
    const subscription = await api.subscribe(name, { initialData: false });
    await api.post(name, [{ ID: "A", REGION: "EU", AMOUNT: 1 }]);
    const open = await api.open(subscription);
    const added = { name: "POSNR", type: "NUMC", length: 3 };
    await api.define(name, { deltaProcess: "ABR", fields: [id, added, { ...region, length: 9 }, amount] });

    expect(await api.post(name, [{ ID: "A", POSNR: 0, REGION: "EU", AMOUNT: 1 }])).toMatchObject({ unchanged: 1 });
    await api.post(name, [{ ID: "A", POSNR: 10, REGION: "OVERSEAS" }]);
    expect(brief(await api.fetch(open))).toEqual(["C/1 A EU 1.00"]);
    await api.confirm(open);
    expect(brief(await api.pull(subscription))).toEqual(["U/-1 A 000 EU -1.00", "U/1 A 010 OVERSEAS 1.00"]);
  });

  it.each([
    ["other decimals", [id, region, { ...amount, decimals: 3 }], [{ ID: "A", REGION: "EU", AMOUNT: "1.500" }]],
    ["a removed field", [id, amount], [{ ID: "A", AMOUNT: "1.50" }]],
    ["a field too short for the data", [id, { ...region, length: 1 }, amount], []],
    ["another key", [id, { ...region, key: true }, amount], []],
  ])("refuses %s, and with reset drops the data only where it must", async (_change, fields, kept) => {
    const name = await defineOrders(api);
    await api.post(name, [{ ID: "A", REGION: "EU", AMOUNT: 1.5 }]);
    expect((await put(name, { fields })).body).toMatchObject({
      status: 409,
      detail: expect.stringContaining("?reset=true"),
    });
    const subscription = await api.subscribe(name);
    await api.post(name, [{ ID: "B" }, { ID: "B", ODQ_CHANGEMODE: "D" }]);
    expect((await put(name, { fields }, "?reset=true")).status).toBe(200);
    expect((await api.call("GET", subscription.links.self)).status).toBe(404);
    expect(await api.state(name)).toEqual(kept);
    const next = await api.subscribe(name, { initialData: false });
    await api.post(name, [{ ID: "C", ...(fields.length === 3 && { REGION: "X" }) }]);
    expect(await api.pull(next)).toMatchObject([{ ID: "C" }]);
  });

  it("carries the rows of a keyless source over a reset", async () => {
    const keyless = { ...id, key: false };
    const name = await defineOrders(api, { fields: [keyless, region, amount] });
    await api.post(name, orders(2500));
    await put(name, { fields: [keyless, amount] }, "?reset=true");
    expect(await api.state(name)).toEqual(orders(2500));
  });

  it("transfers a field that holds values only while nobody subscribes", async () => {
    const name = await defineOrders(api, { fields: [id, { ...region, transfer: false }] });
    await api.post(name, [{ ID: "A", REGION: "EU" }]);
    const subscription = await api.subscribe(name);
    expect((await put(name, { fields: [id, region] })).status).toBe(409);
    await api.ok("DELETE", subscription.links.self);
    await api.define(name, { fields: [id, region] });
    expect(await api.state(name)).toEqual([{ ID: "A", REGION: "EU" }]);
  });

  it("deletes a source with subscriptions only by force", async () => {
    const name = await defineOrders(api);
    await api.post(name, orders(1));
    await api.subscribe(name);
    expect((await api.call("DELETE", `/v1/datasources/${name}`)).body.code).toBe("has-subscriptions");
    await api.ok("DELETE", `/v1/datasources/${name}?force=true`);
    await api.define(name, { fields: orderFields });
    expect(await api.post(name, orders(1))).toMatchObject({ created: 1 });
  });
});
