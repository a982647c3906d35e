import { expect, test } from "vitest";
import { useSources } from "./source-database.ts";

const { api, sql, table, full } = useSources();
const values = (rows) => rows.map(({ ODQ_CHANGEMODE: _, ODQ_ENTITYCNTR: __, ...row }) => row);
const fieldNames = async (name: string) => (await api.get(`/v1/datasources/${name}`)).fields.map((field) => field.name);

test.for([{ method: "compare" }, { method: "trigger" }, { method: "field", field: "ID" }])(
  "under $method, added, widened, renamed and dropped columns need no operator",
  async (delta) => {
    const name = await table("id int primary key, a varchar(2) not null, b int", "values (1, 'a', 1)", {
      source: { delta },
    });
    const subscription = await api.subscribe(name, { initialData: false });
    const after = async (...changes: string[]) => {
      await sql(changes.map((change) => change.replace("$", name)).join(";"));
      return values(await api.pull(subscription));
    };
    expect(await after("alter table $ add c text default 'new'")).toEqual([{ ID: 1, A: "a", B: 1, C: "new" }]);
    expect(
      await after("alter table $ alter a type text, alter b type bigint", "update $ set a = 'long', b = 2 ^ 40"),
    ).toEqual([{ ID: 1, A: "long", B: "1099511627776", C: "new" }]);
    expect(await after("alter table $ alter a drop not null", "update $ set a = null")).toMatchObject([{ A: null }]);
    expect(await after("alter table $ rename id to nr", "alter table $ rename c to d", "alter table $ drop b")).toEqual(
      [],
    );
    expect(await after("alter table $ add b date", "insert into $ values (2, 'x', 'y', '2027-01-04')")).toEqual([
      { ID: 2, A: "x", C: "y", B: "2027-01-04" },
    ]);
    const rows = await api.state(name);
    expect(rows[0]).toEqual({ ID: 1, A: null, C: "new", B: null });
    expect(values(await full(name))).toEqual(rows);
    expect(values(await api.pull(await api.subscribe(name, { process: "NEW" })))).toEqual(rows);
    expect((await api.get(`/v1/requests?datasource=${name}&status=failed`)).items).toEqual([]);
  },
);

test("reads that go straight to the table have its new columns, on both faces", async () => {
  const name = await table("id int primary key, a int", "values (1, 1)");
  await sql(`alter table ${name} add b int default 2`);
  expect(await api.state(name)).toEqual([{ ID: 1, A: 1, B: 2 }]);
  await sql(`alter table ${name} drop a`);
  const { d } = await api.as("BW", "any").get(`/sap/opu/odata/SAP/Z_${name}_SRV/EntityOf${name}?$format=json&$top=1`);
  expect(Object.keys(d.results[0])).toEqual(expect.not.arrayContaining(["A"]));
  await sql(`alter table ${name} add c int default 3`);
  const found = await api.ok("POST", `/v1/datasources/${name}/reconciliations`, [{ ID: 1, B: 2 }]);
  expect(found.uncomparedFields).toEqual(["C"]);
});

test("a dropped column leaves field lists and cancels open requests, but stops a subscription that selects on it", async () => {
  const name = await table("id int primary key, a int, b int, c int", "values (1, 1, 2, 3)", { deltaProcess: "NEWD" });
  const listing = await api.subscribe(name, { fields: ["A", "B"] });
  const init = await api.open(listing);
  const selecting = await api.subscribe(name, { process: "SELECTS", selection: [{ field: "C", low: "3" }] });
  await sql(`alter table ${name} drop a`);
  expect(values(await api.pull(selecting))).toEqual([{ ID: 1, B: 2, C: 3 }]);
  expect((await api.get(init.links.self)).status).toBe("cancelled");
  expect(values(await api.pull(listing))).toEqual([{ ID: 1, B: 2 }]);
  await sql(`alter table ${name} drop c`);
  expect((await api.open(selecting)).error.detail).toContain(`Subscription ${selecting.id} selects on C`);
});

test.for(["compare", "trigger", "log"])(
  "another kind of type or another key gives a new init that says why, under %s",
  async (method) => {
    const name = await table("id text primary key, a text not null", "values ('1', '1'), ('2', '2')", {
      source: { delta: { method } },
    });
    const subscription = await api.subscribe(name, { selection: [{ field: "A", option: "LT", low: "2" }] });
    await api.pull(subscription);
    const { lastRequest } = await api.get(subscription.links.self);
    for (const [migration, reason, row] of [
      ["alter a type int using a::int * 10 - 19", "the column a has changed from text to integer", { ID: "1", A: -9 }],
      ["alter id type int using id::int", "the column id has changed from text to integer", { ID: 1, A: -9 }],
      [`drop constraint ${name}_pkey, add primary key (a)`, "is now (a)", { ID: 1, A: -9 }],
    ] as const) {
      await sql(`alter table ${name} ${migration}`);
      const request = await api.open(subscription);
      expect(request).toMatchObject({ mode: "init", details: { reason: expect.stringContaining(reason) } });
      expect(values(await api.pull(subscription))).toContainEqual(row);
    }
    await sql(`update ${name} set id = 7 where a = -9`);
    expect(await api.pull(subscription)).toMatchObject([{ ID: 7, A: -9, ODQ_CHANGEMODE: "U" }]);
    expect((await api.call("POST", `${subscription.links.self}/rewind`, { request: lastRequest })).status).toBe(410);
  },
);

test("a column that is dropped and later added again gives a new init, since a subscriber may have its old values", async () => {
  const name = await table("id int primary key, a text", "values (1, 'old')");
  const subscription = await api.subscribe(name);
  await api.pull(subscription);
  await sql(`alter table ${name} drop a`);
  await api.state(name);
  await sql(`alter table ${name} add a text`);
  expect(await api.open(subscription)).toMatchObject({
    mode: "init",
    details: { reason: expect.stringContaining("dropped and added") },
  });
  expect(values(await api.pull(subscription))).toEqual([{ ID: 1, A: null }]);
});

test("an OData token dies with the type of a column, and says why", async () => {
  const name = await table("id int primary key, a text", "values (1, '1')");
  const get = (path: string) =>
    api.as("BW", "any").call("GET", path, undefined, { prefer: "odata.track-changes", accept: "application/json" });
  const { __delta } = (await get(`/sap/opu/odata/SAP/Z_${name}_SRV/EntityOf${name}`)).body.d;
  await sql(`alter table ${name} alter a type int using a::int`);
  const { status, body } = await get(__delta.replace(api.url, ""));
  expect([status, JSON.stringify(body)]).toEqual([400, expect.stringContaining("from text to integer")]);
});

test("declared fields do not follow, but proposed ones that are sent back unchanged do", async () => {
  const name = await table("id int primary key, secret text");
  const { source, fields } = await api.get(`/v1/datasources/${name}`);
  await api.define(name, { source, fields, description: "Sent back" });
  await sql(`alter table ${name} add a int`);
  await api.state(name);
  expect(await fieldNames(name)).toEqual(["ID", "SECRET", "A"]);
  await api.define(name, { source, fields: fields.slice(0, 1) });
  await sql(`alter table ${name} add b int`);
  await api.state(name);
  expect(await fieldNames(name)).toEqual(["ID"]);
});

test.for(["bigint", "timestamptz", "date"])("a delta field of type %s may be null or infinite", async (type) => {
  const [low, high] = type === "bigint" ? ["null", "7"] : ["'-infinity'", "'infinity'"];
  const source = { delta: { method: "field", field: "AT" } };
  const name = await table(`id int primary key, at ${type}`, `values (1, null), (2, ${low})`, { source });
  const subscription = await api.subscribe(name);
  expect(await api.pull(subscription)).toHaveLength(2);
  await sql(`insert into ${name} values (3, ${high})`);
  expect(await api.pull(subscription)).toMatchObject([{ ID: 3 }]);
  expect(await api.pull(subscription)).toEqual([]);
});
