import { randomBytes } from "node:crypto";
import { afterAll, describe, expect, test } from "vitest";
import { hasConcurrency, queryOnce } from "../support/database.ts";
import { changes, useSources } from "./source-database.ts";

const role = `app_${randomBytes(4).toString("hex")}`;
const { api, sql, table, follow, full, advance, now } = useSources(async (url) => {
  await queryOnce(
    url,
    `create role ${role} login password 'secret'; alter default privileges grant select on tables to ${role}`,
  );
  return { source: [`app=${url.replace(/\/\/[^@]*@/, `//${role}:secret@`)}`] };
});
afterAll(() => sql(`drop owned by ${role}; drop role ${role}`));

const byField = (field: string, options = {}) => ({ source: { delta: { method: "field", field, ...options } } });
const stamp = (hours: number) => `'${new Date(now().getTime() + hours * 3_600_000).toISOString()}'`;
const day = 86_400;

test.runIf(hasConcurrency)("row-level security fails the request, unless the definition accepts it", async () => {
  const name = await table("id int primary key", "values (1), (2)", { source: { connection: "app" } });
  const subscription = await api.subscribe(name, { initialData: false });
  await sql(`alter table ${name} enable row level security; create policy first on ${name} using (id = 1)`);
  expect((await api.open(subscription)).error.detail).toMatch(/row-level security.*"rowSecurity": true/);
  await api.define(name, { source: { kind: "table", connection: "app", table: name, rowSecurity: true } });
  expect(changes(await api.pull(subscription))).toBe("D2");
});

describe("field", () => {
  const rows = () => `values (1, ${stamp(-50)}), (2, ${stamp(-1)})`;

  test("delivers deletes and backdated rows within a day, unless that is turned off", async () => {
    const columns = "id int primary key, stamp timestamptz";
    const names = [
      await table(columns, rows(), byField("STAMP")),
      await table(columns, rows(), byField("STAMP", { dailyComparison: false })),
    ];
    const [compared, asSap] = [await follow(names[0]), await follow(names[1])];
    for (const name of names)
      await sql(`delete from ${name} where id = 1; insert into ${name} values (3, '2001-01-01')`);
    expect([await compared(), await asSap()]).toEqual(["", ""]);
    advance(day);
    expect([await compared(), await asSap()]).toEqual(["C3 D1", ""]);
  });

  test("a row dated in the future does not hide rows that are stamped in a local time behind UTC", async () => {
    const name = await table("id int primary key, stamp timestamp", "values (1, '2099-01-01')", byField("STAMP"));
    const next = await follow(name);
    await sql(`insert into ${name} values (2, ${stamp(-8)}), (3, ${stamp(-0.1)})`);
    expect(await next()).toBe("C2 C3");
    advance(3600);
    await next();
    await sql(`insert into ${name} values (4, ${stamp(-8)})`);
    expect(await next()).toBe("C4");
  });

  test("with an upper safety interval, another table replaces the rows of the first", async () => {
    const definition = byField("STAMP", { upperSafetyInterval: 60 });
    const name = await table("id int primary key, stamp timestamptz", rows(), definition);
    const next = await follow(name);
    await sql(`create table moved (like ${name} including all); insert into moved values (2, ${stamp(0)})`);
    await api.define(name, { source: { kind: "table", connection: "erp", table: "moved", ...definition.source } });
    expect(await next()).toBe("U2 D1");
  });

  test("without a key, backdated rows arrive once, and rows that may be changed ones fail by name", async () => {
    const name = await table("id int, stamp timestamptz", rows(), byField("STAMP"));
    const subscription = await api.subscribe(name, { initialData: false });
    await sql(`insert into ${name} values (3, '2001-01-01')`);
    expect(await api.pull(subscription)).toEqual([]);
    for (const expected of ["C3", ""]) {
      advance(day);
      expect(changes(await api.pull(subscription))).toBe(expected);
    }
    await sql(`update ${name} set id = 4 where id = 3`);
    advance(day);
    expect((await api.open(subscription)).error.detail).toContain("whether these rows are new or changed");
  });

  test.for([
    { type: "NUMERIC", length: 12, decimals: 2 },
    { type: "INT4", nullable: true },
  ])("without a key, a field that would read delivered rows otherwise needs a reset: %j", async (changed) => {
    const withAmount = (amount: object) => [
      { name: "ID", type: "INT4" },
      { name: "AMOUNT", ...amount },
    ];
    const definition = { ...byField("ID"), fields: withAmount({ type: "INT4" }) };
    const name = await table("id int, amount int", "values (1, null)", definition);
    await api.subscribe(name, { initialData: false });
    const { source } = await api.get(`/v1/datasources/${name}`);
    const put = (amount: object) => api.call("PUT", `/v1/datasources/${name}`, { source, fields: withAmount(amount) });
    expect((await put(changed)).body.code).toBe("incompatible-change");
    expect((await put({ type: "INT8" })).status).toBe(200);
  });
});

describe("a full request on a source with subscribers", () => {
  test.for([{ method: "compare" }, { method: "trigger" }, { method: "field", field: "ID" }])(
    "is known to the queue under $method, and names its position",
    async (delta) => {
      const name = await table("id int primary key, v text", "values (1, 'A')", { source: { delta } });
      const subscription = await api.subscribe(name, { initialData: false });
      await sql(`update ${name} set v = 'B'; insert into ${name} values (2, 'B')`);
      const request = await api.ok("POST", `/v1/datasources/${name}/requests`);
      expect([request.to, await api.fetch(request)]).toMatchObject([2, [{ V: "B" }, { V: "B" }]]);
      await sql(`update ${name} set v = 'A'; delete from ${name} where id = 2`);
      if (delta.method === "field") advance(day);
      const rows = (await api.pull(subscription)).slice(request.to);
      expect(rows.map((row) => row.ODQ_CHANGEMODE + row.ID + (row.V ?? "")).sort()).toEqual(["D2", "U1A"]);
    },
  );

  test("without a key gives the rows that are there now, and the position that has them", async () => {
    const name = await table("id int", "values (1), (2)", byField("ID"));
    const subscription = await api.subscribe(name, { initialData: false });
    await sql(`delete from ${name} where id = 1; insert into ${name} values (3)`);
    const request = await api.ok("POST", `/v1/datasources/${name}/requests`);
    expect(await api.fetch(request)).toMatchObject([{ ID: 2 }, { ID: 3 }]);
    expect(await api.open(subscription)).toMatchObject({ rows: 1, to: request.to });
  });
});

test("a row that leaves a file fails the request until the definition says what that means", async () => {
  const upload = (text: string) => api.ok("PUT", "/v1/files/ids.csv", text, { "content-type": "text/csv" });
  const fields = [{ name: "ID", type: "INT4", key: true }];
  const define = (snapshot?: boolean) =>
    api.define("ZIDS", { source: { kind: "file", file: "ids.csv", snapshot }, fields });
  await upload("ID\n1\n2\n");
  await define();
  const subscription = await api.subscribe("ZIDS", { initialData: false });
  await upload("ID\n1\n");
  for (const path of [subscription.links.self, "/v1/datasources/ZIDS"])
    expect((await api.ok("POST", `${path}/requests`)).error.detail).toMatch(/key 2.*"snapshot"/);
  await define(false);
  const init = await api.pull(await api.subscribe("ZIDS", { process: "NEW" }));
  for (const rows of [init, await full("ZIDS"), await api.state("ZIDS")])
    expect(rows).toMatchObject([{ ID: 1 }, { ID: 2 }]);
  await define(true);
  expect(changes(await api.pull(subscription))).toBe("D2");
});

test.for(["NEWD", "ADD"])(
  "under %s, a row that cannot be delivered names its key and flags the source",
  async (deltaProcess) => {
    const fields = [
      { name: "ID", type: "INT4", key: true },
      { name: "N", type: "INT2", keyFigure: true },
    ];
    const name = await table("id int primary key, n int", "values (4711, -30000)", { deltaProcess, fields });
    const subscription = await api.subscribe(name, { initialData: false });
    const flagged = async () => {
      const { flags, failure } = await api.get(`/v1/queues/${name}`);
      const metric = new RegExp(`odp_source_failing\\{datasource="${name}"\\} (\\d)`).exec(await api.get("/metrics"));
      return [flags.includes("failing"), failure?.detail, metric?.[1]];
    };
    await sql(`update ${name} set n = 30000`);
    expect((await api.open(subscription)).error.detail).toContain("key 4711");
    expect(await flagged()).toEqual([true, expect.stringContaining("key 4711"), "1"]);
    await sql(`update ${name} set n = -30000`);
    await api.pull(subscription);
    expect(await flagged()).toEqual([false, undefined, "0"]);
  },
);

test("a source without a key has deltas over OData if it has them over REST", async () => {
  const name = await table("id int", "values (1)", byField("ID"));
  const user = api.as("BW", "any");
  const set = `/sap/opu/odata/SAP/Z_${name}_SRV/EntityOf${name}?$format=json`;
  const { d } = await user.ok("GET", set, undefined, { prefer: "odata.track-changes" });
  await sql(`insert into ${name} values (2)`);
  expect((await user.get(d.__delta.replace(api.url, ""))).d.results).toMatchObject([{ ID: 2 }]);
});
