import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { orderFields } from "../support/orders.ts";
import { temporaryFolder } from "../support/processes.ts";
import { useWarehouse } from "./warehouse.ts";

const { provider, transfer, sourceTable } = useWarehouse();
const inRegion = (low: string) => ({ replace: true, selection: [{ field: "REGION", low }] });

describe.runIf(hasConcurrency)("a full load", () => {
  test("between deltas leaves nothing behind that the source has taken back", async () => {
    const { dtp, source } = await sourceTable("id int primary key, state text", "(1, 'A')");
    await dtp.load();
    await source("update $table set state = 'B'; insert into $table values (2, 'brief')");
    await dtp.full();
    await source("update $table set state = 'A'; delete from $table where id = 2");
    await dtp.load();
    expect(await dtp.sql("table $table")).toEqual([{ id: 1, state: "A" }]);
  });

  test("books no row of a setup table that is older than the target", async () => {
    const dtp = await transfer({ source: { kind: "push", initFrom: "setup" } });
    await dtp.post("A EU 1");
    await dtp.client.setupTables.fill(dtp.name);
    await dtp.load();
    await dtp.full();
    await dtp.postAndLoad("A EU 2");
    await expect(dtp.full()).rejects.toThrow(/older than the target's.*Fill the setup table anew/);
    expect(await dtp.rows()).toEqual(["A EU 2.00"]);

    await dtp.load({ replace: true, selection: [{ field: "REGION", low: "EU" }] });
    expect(await dtp.rows()).toEqual(["A EU 2.00"]);
    await dtp.client.setupTables.fill(dtp.name);
    expect(await dtp.full()).toMatchObject([{ rows: 1 }]);
  });

  test.each([true, false])("replaces only the rows that its selection covers (with a key: %s)", async (key) => {
    const fields = [{ name: "ID", type: "INT4", key }, ...["DATS", "TIMESTAMP"].map((type) => ({ name: type, type }))];
    const dtp = await transfer({ fields });
    const days = [null, "2027-02-28", "2027-03-01", "2027-03-31", "2027-04-01"];
    const posted = days.map((DATS, ID) => ({ ID, DATS, TIMESTAMP: DATS && `${DATS}T23:30:00Z` }));
    await provider.post(dtp.name, posted);
    await dtp.full();
    await dtp.sql("update $table set id = id + 10");
    const ids = async () => (await dtp.sql("select id from $table order by id")).map(({ id }) => id);

    await dtp.full({ replace: true, selection: [{ field: "DATS", option: "BT", low: "20270301", high: "20270331" }] });
    expect(await ids()).toEqual([2, 3, 10, 11, 14]);
    await dtp.full({ replace: true, selection: [{ field: "TIMESTAMP", option: "LT", low: "2027-03-01T00:00:00Z" }] });
    expect(await ids()).toEqual([0, 1, 2, 3, 14]);
  });

  test("cannot replace by a field that the table lacks", async () => {
    const dtp = await transfer({ fields: orderFields }, { fields: ["AMOUNT"] });
    await dtp.post("A EU 1", "B US 2");
    await dtp.full();
    await expect(dtp.full(inRegion("EU"))).rejects.toThrow("REGION is not loaded");
  });
});

test("a full load into a folder replaces the files that its selection covers, and no part of one", async () => {
  const to = temporaryFolder();
  const dtp = await transfer({}, { to });
  await dtp.post("A EU 1", "B US 2");
  for (const region of ["EU", "US", "EU"]) await dtp.full(inRegion(region));
  expect(readdirSync(to)).toEqual(["0000000002-full.ndjson", "0000000003-full.ndjson", "_odp"]);
  await dtp.full({ replace: true });
  await expect(dtp.full(inRegion("EU"))).rejects.toThrow("replaced only as a whole");
  expect(readdirSync(to)).toEqual(["0000000004-full.ndjson", "_odp"]);
});
