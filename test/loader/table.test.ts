import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { defineOrders, orderFields } from "../support/orders.ts";
import { TestTransfer, useWarehouse } from "./warehouse.ts";

const { provider, transfer } = useWarehouse();
const keyless = { fields: orderFields.map((field) => ({ ...field, key: false })) };
const sums = { update: "sum" } as const;

describe.runIf(hasConcurrency)("booking", () => {
  const change = fc.tuple(
    fc.constantFrom("A", "B", "C"),
    fc.constantFrom("EU", "US", undefined),
    fc.integer({ min: -9, max: 9 }),
  );
  const posts = fc.array(fc.array(change, { minLength: 1, maxLength: 8 }), { minLength: 3, maxLength: 3 });

  test.each([
    ["AIMD", "overwrite"],
    ["ABR", "overwrite"],
    ["ABR", "sum"],
    ["ADD", "sum"],
  ] as const)("%s with %s equals the source, also after requests are deleted", async (deltaProcess, update) => {
    const dtp = await transfer({ deltaProcess }, { update });
    const counting = (rows: string[]) => rows.filter((row) => deltaProcess !== "ADD" || !row.endsWith(" 0.00"));
    const source = async () => counting((await provider.state(dtp.name)).map((row) => Object.values(row).join(" ")));
    await dtp.postAndLoad("A EU 1");
    for (const round of fc.sample(posts, { seed: 7, numRuns: 2 })) {
      const before = await source();
      let requests = 0;
      for (const post of round) {
        await dtp.post(...post.map(([id, region, amount]) => (region ? `${id} ${region} ${amount}` : id)));
        requests += (await dtp.load()).length;
        expect(counting(await dtp.rows())).toEqual(await source());
      }
      await dtp.undo(requests);
      if (update === "sum") expect(counting(await dtp.rows())).toEqual(before);
      expect(await dtp.load()).toHaveLength(1);
      expect(counting(await dtp.rows())).toEqual(await source());
    }
  });

  test("a sum adds to what the table holds, and only the total must meet a constraint", async () => {
    const dtp = await transfer({ deltaProcess: "ABR" }, sums);
    await dtp.postAndLoad("A EU 10");
    await dtp.sql("alter table $table add check (amount > 0); update $table set amount = amount + 100");
    await dtp.postAndLoad("A US 4");
    expect(await dtp.rows()).toEqual(["A US 104.00"]);
  });

  test.each([
    ["AIMD", "sum", /only after images/],
    ["AIE", "sum", /only after images/],
    ["ADD", "overwrite", /delivers differences/],
  ] as const)("%s with %s is refused before it subscribes", async (deltaProcess, update, message) => {
    const dtp = await transfer({ deltaProcess }, { update });
    await expect(dtp.load()).rejects.toThrow(message);
    expect(await dtp.subscription()).toBeUndefined();
  });

  test("rows that come back with a deleted request bear no cancellation mark", async () => {
    const fields = [...orderFields, { name: "ROCANCEL", type: "CHAR", length: 1 }];
    const dtp = await transfer({ deltaProcess: "ABR", fields }, sums);
    await dtp.postAndLoad("A EU 1", "B EU 2");
    const before = await dtp.sql("table $table order by id");
    await dtp.postAndLoad("A US 3", "B");
    await dtp.undo();
    expect(await dtp.sql("table $table order by id")).toEqual(before);
  });

  test("a table keeps to its DataSource and its update", async () => {
    const dtp = await transfer({ deltaProcess: "ABR" }, { ...sums, table: "kept" });
    await dtp.postAndLoad("A EU 1");
    await expect(dtp.load({ update: "overwrite" })).rejects.toThrow(/loaded with --update sum/);
    await expect(dtp.load({ datasource: await defineOrders(provider), replace: true })).rejects.toThrow(
      `is loaded from ${dtp.name}`,
    );
    await dtp.post("A EU 2");
    expect(await dtp.load({ update: undefined })).toHaveLength(1);
  });

  test("rows without a key are appended, and deleting a request removes its own copies only", async () => {
    const dtp = await transfer(keyless);
    await dtp.postAndLoad("A EU 1", "A EU 1");
    await dtp.postAndLoad("A EU 1", "B EU 2", "B EU 2", "C EU 3");
    await dtp.undo();
    expect(await dtp.rows()).toEqual(["A EU 1.00", "A EU 1.00"]);
    await dtp.load();
    expect(await dtp.rows()).toHaveLength(6);
  });
});

describe.runIf(hasConcurrency)("the table", () => {
  test("gains a field that is added, and widens with one", async () => {
    const dtp = await transfer();
    await dtp.postAndLoad("A EU 1");
    const fields = [
      orderFields[0],
      { ...orderFields[1], length: 9 },
      orderFields[2],
      { name: "/BIC/ZNEW", type: "NUMC", length: 3 },
    ];
    await provider.define(dtp.name, { fields });
    await provider.post(dtp.name, [{ ID: "B", REGION: "ANTARCTIC", "/BIC/ZNEW": "7" }]);
    await dtp.load();
    expect(await dtp.sql('select region, "/bic/znew" as new from $table order by id')).toEqual([
      { region: "EU", new: "000" },
      { region: "ANTARCTIC", new: "007" },
    ]);
  });

  test("may have any name, and so may its columns", async () => {
    const fields = ["SELECT", "XMIN", "ACTION"].map((name, index) => ({ name, type: "STRING", key: index === 0 }));
    const dtp = await transfer({ fields }, { table: `x"; drop table kept; --'$1` });
    await dtp.load();
    await provider.post(dtp.name, [{ SELECT: "'); --", XMIN: "\\.", ACTION: "delete" }]);
    await dtp.load();
    expect(await dtp.sql("select * from $table")).toEqual([{ select: "'); --", XMIN: "\\.", action: "delete" }]);
  });

  test("may be the user's own, unless a column would round", async () => {
    const dtp = await transfer();
    await dtp.sql("create table $table (note text default 'mine', \"AMOUNT\" numeric(9,1), id text primary key)");
    await dtp.post("A EU 1.25");
    await expect(dtp.load()).rejects.toThrow("would round. Make it numeric(15,2)");
    await dtp.sql('alter table $table alter "AMOUNT" type numeric');
    await dtp.load();
    expect(await dtp.sql("select * from $table")).toEqual([{ note: "mine", AMOUNT: "1.25", id: "A", region: "EU" }]);
  });

  test.each([
    ["TIMESTAMP", "2027-01-04T10:15:00Z", "date"],
    ["FLTP", 0.123456789, "real"],
    ["INT8", "9007199254740993", "double precision"],
  ])("takes no %s such as %s into %s", async (type, VALUE, column) => {
    const dtp = await transfer({ fields: [...orderFields, { name: "VALUE", type }] });
    await dtp.sql(`create table $table (id text primary key, value ${column})`);
    await provider.post(dtp.name, [{ ID: "A", VALUE }]);
    await expect(dtp.load()).rejects.toThrow("would round");
  });

  test("gets only the selected rows and fields", async () => {
    const dtp = await transfer({}, { selection: [{ field: "REGION", low: "EU" }], fields: ["AMOUNT"] });
    await dtp.postAndLoad("A EU 1", "B US 2");
    await dtp.postAndLoad("A US 1", "B EU 2");
    expect(await dtp.sql("select * from $table")).toEqual([{ id: "B", amount: "2.00" }]);
    await expect(dtp.load({ selection: undefined })).rejects.toThrow(/another selection/);
  });

  test("is emptied together with its subscription", async () => {
    const dtp = await transfer();
    await dtp.postAndLoad("A EU 1");
    await expect(dtp.undo()).rejects.toThrow(/0 can be deleted/);
    await dtp.empty();
    expect([await dtp.rows(), await dtp.subscription()]).toEqual([[], undefined]);
    await expect(dtp.empty()).rejects.toThrow(/Nothing was loaded/);
    expect(await dtp.load()).toMatchObject([{ mode: "init", rows: 1 }]);
  });

  test("keeps a request that the queue could not deliver again", async () => {
    const dtp = await transfer({ deltaProcess: "ABR" }, sums);
    await dtp.postAndLoad("A EU 1");
    await dtp.postAndLoad("A EU 2");
    await provider.reorganize({ recoveryHours: 0 });
    await expect(dtp.undo()).rejects.toThrow(/Nothing was deleted.*no longer has request/);
    await dtp.postAndLoad("A EU 3");
    expect(await dtp.rows()).toEqual(["A EU 3.00"]);
  });
});

describe.runIf(hasConcurrency)("a full load", () => {
  test("upserts, or replaces when told to, and needs no subscription", async () => {
    const dtp = await transfer();
    await dtp.post("A EU 1", "B EU 2");
    await dtp.full();
    await dtp.post("A", "B EU 3");
    await dtp.full();
    expect(await dtp.rows()).toEqual(["A EU 1.00", "B EU 3.00"]);
    await dtp.full({ replace: true });
    expect([await dtp.rows(), await dtp.subscription()]).toEqual([["B EU 3.00"], undefined]);
    await expect(dtp.load()).rejects.toThrow(/holds rows that no delta can build on/);
  });

  test("repairs a table between deltas", async () => {
    const dtp = await transfer();
    await dtp.postAndLoad("A EU 1", "B EU 2");
    await dtp.sql("update $table set amount = 0");
    await dtp.full({ selection: [{ field: "ID", low: "A" }] });
    await dtp.postAndLoad("C EU 3");
    expect(await dtp.rows()).toEqual(["A EU 1.00", "B EU 0.00", "C EU 3.00"]);
    await expect(dtp.full({ replace: true })).rejects.toThrow(/is loaded by deltas/);
  });

  test("is refused where it would double", async () => {
    const summed = await transfer({ deltaProcess: "ADD" }, sums);
    for (const dtp of [summed, await transfer(keyless)]) {
      await dtp.post("A EU 1");
      await dtp.full();
      await expect(dtp.full()).rejects.toThrow(/would double them. Add --replace/);
      await dtp.load({ replace: true });
      await expect(dtp.full({ update: undefined })).rejects.toThrow(/counted again/);
      expect(await dtp.rows()).toEqual(["A EU 1.00"]);
    }
  });

  test("does not get in the way of a transfer into another schema", async () => {
    const dtp = await transfer();
    await dtp.post("A EU 1");
    await dtp.full();
    await dtp.sql("create schema staging");
    await new TestTransfer(provider, { ...dtp.transfer, table: `staging.${dtp.name.toLowerCase()}` }).load();
    expect(await dtp.sql("select id from staging.$table")).toEqual([{ id: "A" }]);
  });
});
