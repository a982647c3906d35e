import { beforeAll, expect, test } from "vitest";
import type { Json } from "../support/provider.ts";
import { useSources } from "./source-database.ts";

const { api, table, module } = useSources();
const names: string[] = [];

beforeAll(async () => {
  const name = await table(
    "id int primary key, code varchar(10), day date, amount numeric(9, 2)",
    "values (1, 'O''N %', '2027-01-01', 1.5), (2, 'abc', null, null), (3, 'ABC ', '2026-01-01', -3)",
  );
  const { fields } = await api.get(`/v1/datasources/${name}`);
  const where = 'await call.connection.where({ ID: "id", CODE: "code", DAY: "day", AMOUNT: "amount" })';
  const body = `yield await call.connection.query("select * from ${name} where " + ${where})`;
  names.push(name, await module(body, { fields, source: { connection: "erp" } }));
});

test.each([
  ["CODE eq 'O''N %'", [1]],
  ["not substringof('%',CODE)", [2, 3]],
  ["DAY eq null or startswith(CODE,'A')", [2, 3]],
  ["AMOUNT le 0", [3]],
  ["AMOUNT eq null", [2]],
])("$filter=%s selects the same from a table and a function, with and without tracking", async (filter, ids) => {
  for (const name of names) {
    for (const prefer of ["", "odata.track-changes"]) {
      const path = `/sap/opu/odata/sap/Z_${name}_SRV/EntityOf${name}?$format=json&$filter=${encodeURIComponent(filter)}`;
      const { d } = await api.as("bw", "any").ok("GET", path, undefined, { prefer });
      expect(d.results.map(({ ID }: Json) => ID).sort()).toEqual(ids);
    }
  }
});
