import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createTestDatabase, hasConcurrency, queryOnce } from "../support/database.ts";
import { root } from "../support/paths.ts";
import { temporaryFolder } from "../support/processes.ts";
import { TestProvider } from "../support/provider.ts";
import { TestTransfer } from "./warehouse.ts";

/** One database with the provider's schema, a source table and the loaded tables, and a folder that was loaded from it. */
const fixture = join(root, "test/fixtures/loader-0.1.0");

describe.runIf(hasConcurrency)("what the loader of 0.1.0 wrote", () => {
  const provider = new TestProvider();
  const transfer = (datasource: string, settings = {}) =>
    new TestTransfer(provider, { datasource, to: provider.database.url, ...settings });
  const amounts = async (dtp: TestTransfer) =>
    (await dtp.sql("select amount from $table order by id")).map(({ amount }) => amount);

  beforeAll(async () => {
    provider.database = await createTestDatabase();
    const { url } = provider.database;
    await queryOnce(
      url,
      `${readFileSync(join(fixture, "database.sql"), "utf8")}; create publication everything for table zsums`,
    );
    await provider.start({ clock: { now: () => new Date("2027-01-04T11:00:00Z") }, source: [`erp=${url}`] });
  });
  afterAll(() => provider.stop());

  test("goes on after a request that was loaded and not confirmed, in a table and in a folder", async () => {
    const to = temporaryFolder();
    cpSync(join(fixture, "lake"), to, { recursive: true });
    const table = transfer("ZSUMS");
    await provider.post("ZSUMS", [{ ID: 1, DAY: null, AMOUNT: 7 }]);
    await Promise.all([table.load(), transfer("ZSUMS", { to }).load()]);
    expect(await amounts(table)).toEqual(["7.00", "2.00"]);
    expect(readdirSync(to)).toHaveLength(4);
    expect(readFileSync(join(to, "0000000003-delta.csv"), "utf8").split("\n").slice(1)).toEqual(["1,,4.00,U,0", ""]);
  });

  test("keeps later changes behind its error stack", async () => {
    const dtp = transfer("ZCHECKED");
    await provider.post(dtp.name, [{ ID: 1, DAY: null, AMOUNT: 5 }]);
    expect(await dtp.load()).toMatchObject([{ stacked: 1 }]);
    await dtp.correct(1, { AMOUNT: "1" });
    expect(await dtp.errorRun()).toEqual({ loaded: 2, waiting: 0 });
    expect(await amounts(dtp)).toEqual(["5.00", "2.00"]);
  });

  test("can be undone", async () => {
    const dtp = transfer("ZEVENTS");
    await dtp.undo();
    expect(await amounts(dtp)).toEqual(["1.00"]);
    await dtp.load();
    expect(await amounts(dtp)).toEqual(["1.00", "1.00"]);
  });

  test("keeps its columns, until the DataSource is given the source's own types", async () => {
    const dtp = transfer("ZITEMS");
    const definition = { source: { kind: "table", connection: "erp", table: "items" } };
    await provider.define(dtp.name, definition);
    await dtp.sql("insert into items values (2, null, false)");
    await dtp.load();
    const rows = async () => (await dtp.sql("select id, unit_price, sold from $table order by id")).map(Object.values);
    expect(await rows()).toEqual([
      [1, "8.50", "X"],
      [2, "0.00", ""],
    ]);

    await provider.ok("DELETE", `/v1/datasources/${dtp.name}?force=true`);
    await provider.define(dtp.name, definition);
    await dtp.load({ replace: true });
    expect(await rows()).toEqual([
      [1, "8.50", true],
      [2, null, false],
    ]);
  });
});
