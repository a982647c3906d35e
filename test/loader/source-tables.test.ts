import { describe, expect, test } from "vitest";
import { hasConcurrency, queryOnce } from "../support/database.ts";
import { useWarehouse } from "./warehouse.ts";

const { provider, transfer, sourceTable } = useWarehouse();

describe.runIf(hasConcurrency)("the copy of a source's table", () => {
  test("has its columns, nulls and values, after an init and after deltas", async () => {
    const row = `'8.50', '{-0.01,NULL}', ' a,"b"\n\\. ', '', '{"a": "\\"x\\""}', '"text"', '{{1,NULL}}', '\\x005c', '::1', B'101',
      '0044-03-15 BC', 'infinity', 'NaN', '-0', '-1 days +02:00', 'ab', true`;
    const { dtp, source, expectEqual } = await sourceTable(
      `"Key" text primary key, price money, prices money[], "名前" text, "a b" varchar(5) not null, doc json, docb jsonb, grid int[],
        bytes bytea, host inet, bits bit(3), day date, at timestamptz(3), n numeric, f float8, span interval, c char(4), "B" boolean`,
      `('full', ${row}), ('', ${Array.from({ length: 17 }, (_, index) => (index === 3 ? "''" : "null"))})`,
    );
    await dtp.load();
    await expectEqual();
    await source(`insert into $table values ('NULL', ${row}); update $table set price = null, "名前" = '', n = 1.50 where "Key" = 'full';
      delete from $table where "Key" = ''`);
    expect(await dtp.load()).toMatchObject([{ rows: 3, stacked: 0 }]);
    await expectEqual();
  });

  test("tells null from empty text on the way to COPY", async () => {
    const { dtp, expectEqual } = await sourceTable(
      "id int primary key, a text, b text not null",
      "(1, null, ''), (2, '', '\\N')",
    );
    await dtp.load();
    await expectEqual();
  });

  test("keeps a renamed column's field if the service breaks off while it follows", async () => {
    const { dtp, source } = await sourceTable("id int primary key, a text", "(1, 'a')");
    const own = (statement: string) => queryOnce(provider.database.url, statement);
    await dtp.load();
    await own(`alter table odp.followed_sources add constraint broken check (columns::text !~ '"b"') not valid`);
    await source("alter table $table rename a to b");
    await expect(dtp.load()).rejects.toThrow();
    await source("alter table $table rename b to c");
    await own("alter table odp.followed_sources drop constraint broken");
    expect(await dtp.load()).toEqual([]);
    expect((await provider.get(`/v1/datasources/${dtp.name}`)).fields[1]).toMatchObject({ name: "A", column: "c" });
  });

  /** A table without a key, whose DataSource has no field for its second column yet. */
  async function keylessTable(deltaProcess: string, keyFigure: boolean) {
    const { dtp, source } = await sourceTable("id int primary key");
    await source("create table $table_loose as select * from (values (1, 'a'), (1, 'a'), (2, 'b')) as rows (n, note)");
    const name = `${dtp.name}_LOOSE`;
    const define = (...more: object[]) =>
      provider.define(name, {
        deltaProcess,
        source: { kind: "table", connection: "erp", table: `erp.${name}`, rowIds: true },
        fields: [
          { name: "ODP_ROW", type: "CHAR", length: 48, key: true },
          { name: "N", type: "INT4", keyFigure },
          ...more,
        ],
      });
    await define();
    const loose = dtp.to({ datasource: name });
    await loose.load();
    return { source, define, loose };
  }

  test.for([
    ["ABR", false],
    ["ABR", true],
    ["AIMD", false],
  ] as const)("without a key takes updates and deletes under %s (key figure: %s)", async ([process, keyFigure]) => {
    const { source, define, loose } = await keylessTable(process, keyFigure);
    const lines = async () =>
      (await loose.sql("select n || note as line from $table order by 1")).map(({ line }) => line);
    await define({ name: "NOTE", type: "TEXT" });
    await loose.load();
    expect(await lines()).toEqual(["1a", "1a", "2b"]);
    await source("delete from $table_loose where n = 2");
    await loose.load();
    expect(await lines()).toEqual(["1a", "1a"]);
  });

  test("without the ids that its deletes need is loaded anew with --replace", async () => {
    const { source, loose } = await keylessTable("AIMD", false);
    await loose.sql(`alter table $table drop odp_row;
      update odp_load_targets set binding = binding::jsonb || '{"rowIds": true}' where target = lower('${loose.name}')`);
    await source("delete from $table_loose where n = 2");
    await expect(loose.load()).rejects.toThrow(/lacks the ids.*--replace/);
    await loose.load({ replace: true });
    expect(await loose.sql("select count(odp_row)::integer from $table")).toEqual([{ count: 2 }]);
  });

  test("follows columns that are added, widened, renamed and dropped", async () => {
    const { dtp, source, expectEqual } = await sourceTable(
      "id int primary key, a varchar(2) not null, b text, gone int",
      "(1, 'a', 'b', 1), (2, 'c', null, 2)",
    );
    await dtp.load();
    for (const change of [
      "alter table $table add n int not null default 0, add host inet default '::1', add note text",
      "alter table $table alter id type bigint, alter a type varchar(9), alter a drop not null; insert into $table (id) values (1e12)",
      "alter table $table rename a to c; alter table $table rename b to a; alter table $table rename c to b",
      "alter table $table drop gone; update $table set b = 'longer'",
    ]) {
      await source(change);
      await dtp.load();
      await expectEqual();
    }
  });
});

describe.runIf(hasConcurrency)("a table", () => {
  test("takes updates and deletes in a database that publishes all of its tables", async () => {
    const fields = [
      { name: "ID", type: "INT4", key: true },
      { name: "D", type: "DATS", key: true },
      { name: "V", type: "INT4" },
    ];
    const dtp = await transfer({ fields });
    await dtp.sql("create publication everything for all tables");
    for (const V of [1, 2]) {
      await provider.post(dtp.name, [{ ID: 1, D: "20260101", V }]);
      await dtp.load();
    }
    expect(await dtp.sql("select v from $table")).toEqual([{ v: 2 }]);
    await dtp.empty();
    await dtp.sql("drop publication everything");
  });

  test("takes rows that are larger than a batch, with both of their images", async () => {
    const fields = [
      { name: "ID", type: "INT4", key: true },
      { name: "N", type: "INT4", keyFigure: true },
      { name: "NOTE", type: "TEXT" },
    ];
    const dtp = await transfer({ fields, deltaProcess: "ABR" }, { update: "sum" });
    const NOTE = `"\n${"x".repeat(5_000_000)}`;
    for (const N of [1, 5]) {
      await provider.post(dtp.name, [{ ID: 1, N, NOTE }]);
      await dtp.load();
    }
    expect(await dtp.sql("select n, length(note) from $table")).toEqual([{ n: 5, length: NOTE.length }]);
  });
});
