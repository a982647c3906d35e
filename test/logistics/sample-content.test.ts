import { expect, test } from "vitest";
import { queryOnce } from "../support/database.ts";
import { useProvider } from "../support/provider.ts";

const api = useProvider();
const names = async () => (await api.get("/v1/datasources")).items.map(({ name }) => name);

test("a database of the user's own gets no sample content unasked", async () => {
  expect(await names()).toEqual([]);
});

test("instances that start together install it once, and spare a DataSource of the same name", async () => {
  await api.define("0MATERIAL_TEXT", { fields: [{ name: "MINE", type: "INT4" }] });
  const instances = await Promise.all([api.startInstance({ demo: true }), api.startInstance({ demo: true })]);
  await Promise.all(instances.map((instance) => instance.stop()));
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
