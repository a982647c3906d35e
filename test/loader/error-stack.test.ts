import { describe, expect, test } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { orders } from "../support/orders.ts";
import { runWalkThrough } from "../support/walk-through.ts";
import { useWarehouse } from "./warehouse.ts";

const { provider, transfer, url } = useWarehouse();

async function constrained(definition = {}, changes = {}) {
  const dtp = await transfer(definition, changes);
  await dtp.load();
  await dtp.sql("alter table $table add constraint positive check (amount > 0) ");
  return dtp;
}

describe.runIf(hasConcurrency)("the error stack", () => {
  test("works as the docs tell it", async () => {
    await runWalkThrough({
      page: "docs/reference/loader.md",
      heading: "The error stack",
      url: provider.url,
      env: { DWH: url() },
    });
  });

  test("holds later changes behind a rejected row, and loads each in order", async () => {
    const dtp = await constrained();
    await dtp.sql(`create table seen (at serial, amount numeric);
      create function note() returns trigger language plpgsql as 'begin insert into seen (amount) values (new.amount); return new; end';
      create trigger note after insert or update on $table for each row when (new.id = 'B') execute function note()`);
    expect(await dtp.postAndLoad("A EU 1", "B EU -2", "C EU 3")).toMatchObject({ stacked: 1 });
    await dtp.postAndLoad("B EU 4", "A EU 5", "B", "B US 6");
    expect(await dtp.errorRun()).toEqual({ loaded: 0, waiting: 4 });
    expect(await dtp.rows()).toEqual(["A EU 5.00", "C EU 3.00"]);

    const entries = await dtp.errors();
    expect(entries.map(({ reason }) => reason)).toEqual([expect.stringContaining('"positive"'), null, null, null]);
    await expect(dtp.correct(entries[0]!.id, { AMOUNT: "2.001" })).rejects.toThrow("nothing is rounded");
    await dtp.correct(entries[0]!.id, { amount: "2" });
    expect(await dtp.errorRun()).toEqual({ loaded: 4, waiting: 0 });
    await dtp.postAndLoad("B US 7");
    expect((await dtp.sql("select amount from seen order by at")).map(({ amount }) => Number(amount))).toEqual([
      2, 4, 6, 7,
    ]);
  });

  test("takes a row with NUL out of an init, which loads the rest", async () => {
    const dtp = await transfer({}, { packageSize: 2000 });
    await provider.post(dtp.name, [{ ID: "!", REGION: "a\0b" }, ...orders(5000)]);
    expect(await dtp.load()).toMatchObject([{ mode: "init", rows: 5001, stacked: 1 }]);
    expect(await dtp.rows()).toHaveLength(5000);
    const [entry] = await dtp.errors();
    expect(entry).toMatchObject({ row: { REGION: "a\0b" }, reason: expect.stringContaining("\\u0000") });
    await dtp.correct(entry!.id, { REGION: "ab" });
    await dtp.errorRun();
    expect((await dtp.rows())[0]).toBe("! ab 0.00");
  });

  test("catches a deferred constraint and a narrower column", async () => {
    const dtp = await transfer();
    await dtp.sql(`create table regions (region text primary key); insert into regions values ('EU');
      create table $table (id text primary key, region varchar(2) references regions deferrable initially deferred)`);
    await dtp.postAndLoad("A EU 1", "B US 2", "C EURO 3");
    expect((await dtp.errors()).map(({ reason }) => reason)).toEqual([
      expect.stringMatching(/foreign key/),
      expect.stringMatching(/too long/),
    ]);
    await dtp.sql("insert into regions values ('US')");
    await dtp.discard((await dtp.errors())[1]!.id);
    expect(await dtp.errorRun()).toEqual({ loaded: 1, waiting: 0 });
    expect(await dtp.rows()).toEqual(["A EU 1.00", "B US 2.00"]);
  });

  test("lets a deleted request take back just what reached the sums", async () => {
    const dtp = await constrained({ deltaProcess: "ABR" }, { update: "sum" });
    await dtp.postAndLoad("A EU 10", "B EU 10", "C EU 10");
    await dtp.postAndLoad("A EU -1", "B EU -1", "C EU 11");
    await dtp.correct((await dtp.errors())[0]!.id, { AMOUNT: "5" });
    await dtp.errorRun();
    expect(await dtp.rows()).toEqual(["A EU 5.00", "B EU 10.00", "C EU 11.00"]);
    await dtp.undo();
    expect([await dtp.rows(), await dtp.errors()]).toEqual([["A EU 10.00", "B EU 10.00", "C EU 10.00"], []]);
  });

  test("gives up on a request with too many rejected rows, and stores none of it", async () => {
    const dtp = await constrained();
    await dtp.post("A EU 1", "B EU 0", "C EU 0");
    await expect(dtp.load({ maxErrors: 1 })).rejects.toThrow(/more than 1 rows.*"positive"/);
    expect([await dtp.rows(), await dtp.errors()]).toEqual([[], []]);
    expect(await dtp.load({ maxErrors: 2 })).toMatchObject([{ stacked: 2 }]);
  });
});
