import { expect, test } from "vitest";
import { hasConcurrency, queryOnce } from "../support/database.ts";
import { useProvider } from "../support/provider.ts";

const api = useProvider();
const names = async () => (await api.get("/v1/datasources")).items.map(({ name }) => name);

test("a database of the user's own gets no sample content unasked", async () => {
  expect(await names()).toEqual([]);
});

test("instances that start together install it once, and spare a DataSource of the same name", async () => {
  await api.define("0MATERIAL_TEXT", { fields: [{ name: "MINE", type: "INT4" }] });
  await api.server.stop();
  // PGlite serves one connection at a time, so there only one starts.
  const starting = Array.from({ length: hasConcurrency ? 2 : 1 }, () => api.startInstance({ demo: true }));
  await Promise.all(starting.map(async (instance) => (await instance).stop()));
  await api.start();
  expect(await api.state("2LIS_11_VAHDR")).toHaveLength(12_885);
  expect(await api.state("0MATERIAL_TEXT")).toEqual([]);
});

test("the next start completes a sample that was cut short, and brings back none that was deleted", async () => {
  await api.ok("DELETE", "/v1/datasources/0CUSTOMER_TEXT");
  await queryOnce(
    api.database.url,
    `delete from odp.settings where name = 'sample 0CUSTOMER_ATTR done';
     delete from odp.state where datasource_id = (select id from odp.datasources where name = '0CUSTOMER_ATTR')`,
  );
  await api.restart();
  expect(await api.state("0CUSTOMER_ATTR")).toHaveLength(150);
  expect(await names()).not.toContain("0CUSTOMER_TEXT");
});

test("the logistics sources arrive with their setup tables filled", async () => {
  const items = await api.state("2LIS_11_VAITM");
  expect((await api.get("/v1/datasources/2LIS_11_VAHDR/setup-table")).rows).toBe(12_885);
  expect((await api.get("/v1/datasources/2LIS_11_VAITM/setup-table")).rows).toBe(items.length);
});

test("items agree with their orders and the master data, and each payment settles an order", async () => {
  await api.ok("POST", "/v1/datasources/0FC_PAY/collective-runs");
  const by = async (name, key) => new Map((await api.state(name)).map((row) => [row[key], row]));
  const [orders, customers] = [await by("2LIS_11_VAHDR", "VBELN"), await by("0CUSTOMER_ATTR", "KUNNR")];
  const materials = await by("0MATERIAL_ATTR", "MATNR");
  const cents = (amount) => Number(amount.replace(".", ""));
  const gross = new Map();
  const strays = (await api.state("2LIS_11_VAITM")).filter((item) => {
    gross.set(item.VBELN, (gross.get(item.VBELN) ?? 0) + cents(item.NETWR) + cents(item.MWSBP));
    return (
      ["ERDAT", "KUNNR", "WAERK"].some((field) => item[field] !== orders.get(item.VBELN)[field]) ||
      !customers.has(item.KUNNR) ||
      materials.get(item.MATNR).MATKL !== item.MATKL ||
      cents(item.NETPR) * Number(item.KWMENG) !== cents(item.NETWR)
    );
  });
  expect([strays, gross.size]).toEqual([[], orders.size]);
  const payments = await api.state("0FC_PAY");
  expect(payments.filter(({ PAYIT, BETRW }) => cents(BETRW) === gross.get(PAYIT.slice(3)))).toHaveLength(2000);
});
