import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { OdpClient } from "../../src/client/client.ts";
import { freshName, type Json, useProvider } from "../support/provider.ts";
import { everyType, filledRow, Gateway, tracked } from "./gateway.ts";
import { all, parseXml } from "./xml.ts";

const provider = useProvider();
const sales = readFileSync(new URL("../fixtures/edmx/bw-sales.xml", import.meta.url), "utf8");
const send = (edmx: string, query = "") =>
  provider.call("POST", `/v1/datasources/import${query}`, edmx, { "content-type": "application/xml" });
const apart = (name = freshName()) => `?name=${name}&service=${name}_SRV`;
const keyOf = ({ fields }: Json) => fields.filter((field: Json) => field.key).map((field: Json) => field.name);

test("a BW service is stored by its dimensions, and served under its own names with its own key", async () => {
  const { status, body } = await send(sales);
  expect([status, body.name, body.description, body.deltaProcess]).toEqual([201, "ZSALES", "Sales by day", "AIMD"]);
  expect(body.fields).toMatchObject([
    { name: "CUSTOMER", type: "CHAR", length: 10, key: true, label: "Käufer & Co" },
    { name: "CALDAY", type: "DATS", key: true },
    {
      name: "AMOUNT",
      type: "CURR",
      length: 37,
      decimals: 2,
      key: false,
      keyFigure: true,
      selectable: false,
      unitField: "CURRENCY",
    },
    { name: "CURRENCY", type: "CUKY", key: true },
    { name: "ORDERS", type: "INT4", key: false, keyFigure: true },
  ]);

  const gateway = new Gateway(provider, "ZSALES");
  const root = "/sap/opu/odata/sap/ZBW_SALES_SRV/";
  const keyRefs = (edmx: string) => /<Key>.*?<\/Key>/s.exec(edmx)![0].replaceAll(/>\s+/g, ">");
  expect(keyRefs((await gateway.call(`${root}$metadata`)).body)).toBe(keyRefs(sales));
  const row = { Customer: "C1", CALDAY: "20270104", CURRENCY: "EUR" };
  await gateway.post([{ ...row, AMOUNT: "1.00" }]);
  const {
    delta,
    rows: [first],
  } = await gateway.load(`${root}FactsOfZSALES?$filter=Customer eq 'C1'`, tracked());
  await gateway.post([{ ...row, AMOUNT: "2.00" }]);
  const [updated] = (await gateway.load(delta)).rows;
  expect(updated).toMatchObject({ Customer: "C1", AMOUNT: "2.00", ODQ_CHANGEMODE: "U" });
  expect(updated.__metadata.uri).toBe(
    `${provider.url}${root}FactsOfZSALES(Customer='C1',CALDAY=datetime'2027-01-04T00%3A00%3A00',` +
      `AMOUNT=2.00M,CURRENCY='EUR',ORDERS=0,ODQ_CHANGEMODE='U',ODQ_ENTITYCNTR=1M)`,
  );
  expect((await gateway.json(updated.__metadata.uri)).AMOUNT).toBe("2.00");
  expect((await gateway.refusal(first.__metadata.uri)).status).toBe(404);
});

test("a Gateway service keeps its types, their names and what may be null", async () => {
  const name = freshName();
  const edmx = sales
    .replace('Name="Visits" Type="Edm.Int64"', '$& Nullable="false"')
    .replace('<Property Name="Notes"', '<Property Name="SeenAt" Type="Edm.DateTime" Precision="0"/>$&');
  const { body } = await send(edmx, `${apart(name)}&entitySet=AttrOfZCUSTOMER`);
  expect([body.semantics, keyOf(body)]).toEqual(["attributes", ["ID"]]);

  const [gateway, root] = [new Gateway(provider, name), `/sap/opu/odata/sap/${name}_SRV/`];
  const declared = (document: string) => {
    const type = all(parseXml(document), "EntityType").find(({ attributes }) => attributes.Name === "CustomerType")!;
    const own = all(type, "Property").filter(({ attributes }) => !attributes.Name!.startsWith("ODQ_"));
    return own.map(({ attributes: { Name, Type, Nullable = "true" } }) => `${Name} ${Type} ${Nullable}`);
  };
  expect(declared((await gateway.call(`${root}$metadata`)).body)).toEqual(declared(edmx));

  const row = { Id: "0050568d-393c-1ee4-9882-cec33e1530cd", Blocked: true, Rank: 200, Notes: null };
  await gateway.post([{ ...row, SeenAt: "2027-01-04T10:15:30", ChangedAt: "2027-01-04T10:15:30.5Z", Logo: "00FF" }]);
  expect((await gateway.json(`${root}AttrOfZCUSTOMER`)).results).toMatchObject([
    {
      ...row,
      __metadata: { type: `${name}_SRV.CustomerType` },
      SeenAt: "/Date(1799057730000)/",
      ChangedAt: "/Date(1799057730500+0000)/",
      Logo: "AP8=",
      Visits: "0",
      Floor: null,
    },
  ]);
});

test("a mirror of one of our own services describes and delivers the same", async () => {
  const original = await Gateway.define(provider, [filledRow], { fields: everyType });
  const edmx = (await original.call("$metadata")).body;
  const [row] = await original.rows("");
  await provider.ok("DELETE", `/v1/datasources/${original.name}`);
  expect((await send(edmx)).body.name).toBe(original.name);
  const { __metadata, ODQ_CHANGEMODE, ODQ_ENTITYCNTR, ...values } = row;
  await original.post([{ ...values, DAY: filledRow.DAY, TIME: filledRow.TIME }]);
  expect((await original.call("$metadata")).body).toBe(edmx);
  expect(await original.rows("")).toEqual([row]);
});

test("name, key and deltaProcess can be overridden", async () => {
  const overrides = { name: "ZOWN", service: "ZOWN_SRV", key: "Customer,CALDAY", deltaProcess: "ABR" } as const;
  const body = await new OdpClient({ url: provider.url }).datasources.import(sales, overrides);
  expect([body.name, keyOf(body), body.deltaProcess]).toEqual(["ZOWN", ["CUSTOMER", "CALDAY"], "ABR"]);
  expect((await send(sales, `${apart()}&key=`)).body.deltaProcess).toBe("NEWD");
});

test("importing again brings a new property, and never overwrites another DataSource", async () => {
  const query = apart();
  await send(`\ufeff${sales}`, query);
  const wider = sales.replace('<Property Name="ORDERS"', '<Property Name="NOTE" Type="Edm.String"/>$&');
  const again = await send(wider, `${query}&key=Customer,CALDAY,CURRENCY`);
  expect([again.status, again.headers.get("odp-effect")]).toEqual([200, "compatible"]);
  const { name } = await Gateway.define(provider);
  expect((await send(sales, apart(name))).body.code).toBe("name-taken");
  expect((await send(sales, query.replace(/name=\w+/, "name=ZSECOND"))).body.code).toBe("name-taken");
});

test.each([
  ["a complex type", sales.replace("Edm.Int32", "ZBW_SALES_SRV.Address"), "", "ORDERS has ZBW_SALES_SRV.Address"],
  [
    "too many digits",
    sales.replace('Precision="37" Scale="2"', 'Precision="38"'),
    "",
    "AMOUNT is Edm.Decimal with 38 digits",
  ],
  ["an unknown key", sales, "&key=NOPE", "NOPE is in the key"],
  ["an unknown set", sales, "&entitySet=Nope", "AttrOfZCUSTOMER, FactsOfZSALES"],
  ["several sets", sales.replace(' sap:change-tracking="true"', ""), "", "Choose one with ?entitySet="],
  [
    "markup in a name",
    sales.replaceAll('Name="FactsOfZSALES" EntityType', 'Name="A&lt;" EntityType'),
    "",
    "odata.entitySet",
  ],
  ["OData V4", sales.replace('Edmx Version="1.0"', 'Edmx Version="4.0"'), "", "not EDMX 1.0"],
  ["a cut-off file", sales.slice(0, -40), "", "not well-formed"],
  ["a login page", "<html><body>Log on</body></html>", "", "no entity set"],
  ["nothing", "", "", "cannot be imported"],
])("%s is refused with its cause, and nothing is stored", async (_, edmx, query, cause) => {
  const name = freshName();
  expect((await send(edmx, apart(name) + query)).body.detail).toContain(cause);
  expect((await provider.call("GET", `/v1/datasources/${name}`)).status).toBe(404);
});
