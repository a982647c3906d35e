import { expect, test } from "vitest";
import { useProvider } from "../support/provider.ts";

const api = useProvider();
const activate = (name, body?) => api.call("POST", `/v1/content/${name}/activate`, body);

test("the catalog lists definitions, and tells which are active", async () => {
  expect((await activate("0customer_text")).status).toBe(201);
  const { items } = await api.get("/v1/content?pattern=0CUST*");
  expect(items).toMatchObject([
    { name: "0CUSTOMER_ATTR", semantics: "attributes", active: false },
    { name: "0CUSTOMER_TEXT", semantics: "texts", active: true, fields: [{ name: "KUNNR" }, { name: "TXTMD" }] },
  ]);
  expect((await activate("2LIS_99_NONE")).status).toBe(404);
});

test("activating again keeps the rows and the owner's choices", async () => {
  await activate("0MATERIAL_TEXT", { released: false });
  await api.post("0MATERIAL_TEXT", [{ MATNR: "BELL-RD", SPRAS: "E", TXTMD: "Mine" }]);
  expect(await activate("0MATERIAL_TEXT")).toMatchObject({ status: 200, body: { released: false } });
  const refused = await api.call("POST", "/v1/subscriptions", { datasource: "0MATERIAL_TEXT", subscriber: "BW" });
  expect(refused.body.code).toBe("not-released");
  await activate("0MATERIAL_TEXT", { released: true });
  const rows = await api.pull(await api.subscribe("0MATERIAL_TEXT"));
  expect(rows).toHaveLength(80);
  expect(rows.filter(({ TXTMD }) => TXTMD === "Mine")).toHaveLength(1);
});

test("only a change to an extracted field gives a delta, whose images fill ROCANCEL", async () => {
  const name = "2LIS_11_VAITM";
  expect((await activate(name, { transfer: ["NOPE"] })).body.detail).toContain("has no field NOPE");
  await activate(name, { transfer: ["rocancel", "NETWR", "NETPR"], sampleData: false });
  await activate(name, { released: true });
  expect(await api.state(name)).toEqual([]);
  const subscription = await api.subscribe(name, { initialData: false });
  const changes = [{ NETWR: 5, NETPR: 1 }, { WERKS: "2000" }, { NETWR: 7 }, { ODQ_CHANGEMODE: "D" }];
  await api.post(
    name,
    changes.map((change) => ({ VBELN: "1", POSNR: "10", ...change })),
  );
  expect((await api.pull(subscription)).map((row) => Object.values(row).join())).toEqual([
    ",0000000001,000010,1.00,5.00,C,1",
    "X,0000000001,000010,1.00,-5.00,U,-1",
    ",0000000001,000010,1.00,7.00,U,1",
    "R,0000000001,000010,1.00,-7.00,D,-1",
  ]);
});

test.each([
  ["application/json", '[{"VBELN":"1","ROCANCEL":""},{"VBELN":"2","ROCANCEL":"X"}]'],
  ["text/csv", "VBELN,ROCANCEL\n1,\n2,R\n"],
])("a row posted as %s cannot bring a ROCANCEL of its own, though a consumer's may", async (type, body) => {
  const fields = [
    { name: "VBELN", type: "CHAR", length: 10, key: true },
    { name: "ROCANCEL", type: "CHAR", length: 1 },
  ];
  await api.define("ZMARKED", { deltaProcess: "ABR", fields });
  await api.define("ZPLAIN", { fields });
  const send = async (path) => (await api.call("POST", `/v1/datasources/${path}`, body, { "content-type": type })).body;
  expect(await send("ZMARKED/changes")).toMatchObject({ code: "invalid-rows", errors: [{ field: "ROCANCEL" }] });
  expect(await send("ZMARKED/reconciliations")).toMatchObject({ extra: 2 });
  expect(await send("ZPLAIN/changes")).toHaveProperty("tsn");
});

test("activation does not overwrite another DataSource of the same name", async () => {
  await api.define("0FC_PAY", { fields: [{ name: "MINE", type: "INT4" }] });
  expect((await activate("0FC_PAY")).body.code).toBe("incompatible-change");
});
