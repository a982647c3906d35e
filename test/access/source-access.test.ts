import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { useSources } from "../sources/source-database.ts";
import { hasConcurrency, queryOnce } from "../support/database.ts";
import type { Api } from "../support/provider.ts";

const files = mkdtempSync(join(tmpdir(), "odp-files-"));
afterAll(() => rmSync(files, { recursive: true }));
const role = `reader_${process.pid}`;
const password = "source-access";
const { api, sql, folder } = useSources(async (url) => {
  if (!hasConcurrency) return { files, adminPassword: password };
  await queryOnce(url, `create role ${role} login password '${password}'`);
  const reader = url.replace(/\/\/[^@]*@/, `//${role}:${password}@`);
  return { files, adminPassword: password, source: [`reader=${reader}`] };
});
const fields = [{ name: "ID", type: "STRING", key: true }];
const put = (user: Api, source: object, query = "") =>
  user.call("PUT", `/v1/datasources/SALES0${query}`, { source, fields });

async function salesAdmin(grants = {}) {
  await api.ok("PUT", "/v1/users/sales", { password, roles: ["admin"], datasources: ["SALES*"], ...grants });
  return api.as("sales", password);
}

beforeAll(async () => {
  api.headers = api.as("admin", password).headers;
  await sql("create table plain (id text primary key); grant select on plain to public");
  writeFileSync(join(folder, "ids.mjs"), "export default { *extract() {} };");
  for (const name of ["pay.csv", "sales_bonus.txt"]) writeFileSync(join(files, name), "ID\nsecret\n");
  await api.define("HR_PAY", { source: { kind: "file", file: "pay.csv" }, fields });
  await api.define("HR_BONUS", { source: { kind: "file", file: "*_bonus.txt" }, fields });
  await api.define("SALES_ORDERS", { source: { kind: "file", file: "orders.csv" }, fields });
});

describe("an admin who is limited to SALES*", () => {
  test("can name only files that are theirs", async () => {
    const sales = await salesAdmin();
    const others = ["pay.csv", "p*.csv", "*", "?ay.csv", "PAY.CSV", "later.csv", "sales_bonus.txt", "sales*.txt"];
    for (const file of others) {
      expect((await put(sales, { kind: "file", file })).status, file).toBe(403);
      expect((await sales.call("POST", `/v1/files/${encodeURIComponent(file)}/proposal`)).status, file).toBe(403);
    }
    for (const file of ["sales.csv", "sales_*.csv", "sales/*.txt", "orders.csv"])
      expect((await put(sales, { kind: "file", file }, "?reset=true")).status, file).toBeLessThan(300);
  });

  test("sees only the replications that have a table of theirs", async () => {
    const sales = await salesAdmin();
    const settings = { connection: "erp", method: "compare", tables: ["plain"] };
    for (const name of ["hr", "sales"]) await api.ok("PUT", `/v1/replications/${name}`, settings);
    expect((await sales.get("/v1/replications?limit=1")).items).toMatchObject([{ name: "sales" }]);
    expect((await sales.call("GET", "/v1/replications/hr")).status).toBe(404);
    for (const name of ["hr", "sales"]) await api.ok("DELETE", `/v1/replications/${name}`);
  });

  test("can name only the connections and modules that were granted, also in a dry run", async () => {
    const table = { kind: "table", connection: "erp", table: "plain" };
    const module = { kind: "function", name: "ids" };
    const both = { ...module, connection: "erp" };
    const allowed = async (grants: object, query = "?reset=true") => {
      const sales = await salesAdmin(grants);
      const statuses = [];
      for (const source of [table, module, both]) statuses.push((await put(sales, source, query)).status);
      const { items } = await sales.get("/v1/connections");
      return [...statuses.map((status) => (status < 300 ? "yes" : status)), items.length];
    };
    expect(await allowed({})).toEqual([403, 403, 403, 0]);
    expect(await allowed({}, "?dryRun=true")).toEqual([403, 403, 403, 0]);
    expect(await allowed({ modules: ["ids"] })).toEqual([403, "yes", 403, 0]);
    expect(await allowed({ connections: ["ERP"], modules: ["*"] })).toEqual(["yes", "yes", "yes", 1]);
  });

  test("cannot take the OData address of another DataSource", async () => {
    const odata = { service: "Z_HR_PAY_SRV", entitySet: "EntityOfHR_PAY" };
    expect((await (await salesAdmin()).call("PUT", "/v1/datasources/SALES9", { fields, odata })).status).toBe(409);
  });
});

describe.skipIf(!hasConcurrency)("no source reads the system catalogs", () => {
  const define = (source: object) =>
    api.call("PUT", "/v1/datasources/ZSYSTEM?reset=true", { source: { kind: "table", ...source } });
  beforeAll(() =>
    sql(`
      create view stats as select attname::text, histogram_bounds::text from pg_stats;
      create view nested as select * from stats;
      create materialized view copied as select attname::text from pg_stats;
      create view activity as select query from pg_stat_get_activity(null);
      create function inner_read() returns setof text language plpgsql as 'begin return query select attname::text from pg_stats; end';
      create function outer_read() returns setof text language plpgsql as 'begin return query select inner_read(); end';
      create view called as select outer_read() as name;
      create view harmless as select id as pg_group, pg_typeof(id)::text as type, 'pg_roles' as word from plain`),
  );

  test.each([
    "select rolname::text from pg_roles",
    "select query from pg_stat_activity",
    "select id from plain where exists (select from pg_catalog.pg_class)",
    "select table_name::text from information_schema.tables",
    "select query from PG_STAT_GET_ACTIVITY(null)",
    "select query_to_xml('select * from pg_' || 'roles', true, true, '')::text",
    "select pg_terminate_backend(0)",
    "select outer_read()",
  ])("by the query %s", async (query) => {
    expect((await define({ connection: "reader", query })).body.detail).toContain("system schemas");
  });

  test.each(["stats", "nested", "copied", "activity", "called"])("through the view %s", async (table) => {
    expect((await define({ connection: "erp", table })).body.detail).toContain("system schemas");
  });

  test("nor once a harmless view has been replaced", async () => {
    await sql("create view swapped as select id from plain");
    expect((await define({ connection: "erp", table: "harmless" })).status).toBeLessThan(300);
    expect((await define({ connection: "reader", query: "select * from plain" })).status).toBeLessThan(300);
    expect((await define({ connection: "erp", table: "swapped" })).status).toBeLessThan(300);
    await sql(`create or replace view swapped as select rolname::text collate "default" as id from pg_roles`);
    expect((await api.call("POST", "/v1/datasources/ZSYSTEM/query")).body.detail).toContain("system schemas");
  });
});
