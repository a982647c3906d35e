import { readdirSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { describe, expect, test } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { temporaryFolder } from "../support/processes.ts";
import { manualQuery } from "./manual-query.ts";
import { useReplication } from "./replicated.ts";

const { source, replicate } = useReplication();

async function duck(query: string) {
  const connection = await (await DuckDBInstance.create()).connect();
  const rows = (await connection.runAndReadAll(query)).getRowsJson();
  connection.closeSync();
  return rows;
}

function series() {
  const lake = temporaryFolder();
  const files = join(lake, "*", "erp_item.parquet");
  return {
    lake,
    load: () => replicate("--to", lake, "--format", "parquet"),
    /** The types that the files give their columns. */
    types: async () =>
      (
        await duck(
          `select distinct concat_ws(' ', name, type, converted_type, precision, scale) from parquet_schema('${files}') where name !~ 'root|ODQ_.*'`,
        )
      )
        .flat()
        .sort(),
    current: () =>
      duck(`select columns(*)::text from (${manualQuery.replace("lake/orders/*.parquet", files)}) order by all`),
  };
}

describe.runIf(hasConcurrency)("a series of Parquet files", () => {
  test("has only types that every reader knows, with their converted types", async () => {
    const { load, types, current } = series();
    await source(`create table item (id uuid primary key, at time, local timestamp, zoned timestamptz);
      insert into item values ('00000000-0000-0000-0000-000000000001', '24:00:00')`);
    await load();
    expect(await types()).toEqual([
      "AT BYTE_ARRAY UTF8",
      "ID BYTE_ARRAY UTF8",
      "LOCAL INT64 TIMESTAMP_MICROS",
      "ZONED INT64 TIMESTAMP_MICROS",
    ]);
    expect(await current()).toEqual([["00000000-0000-0000-0000-000000000001", "24:00:00", null, null]]);
  });

  test("keeps one type for a column that is widened, and every value", async () => {
    const { load, types, current } = series();
    await source(`create table item (id int primary key, price numeric(6,2) not null, big numeric(30,9), note text, at timestamp);
      insert into item values (1, -1234.56, -123456789012345678901.123456789, 'é', '2027-01-04 10:15:00.123456'), (2, 1, null, null, null)`);
    await load();
    await source("update item set price = 2 where id = 2");
    await load();
    await source(
      "alter table item alter id type bigint, alter price type numeric(24,4), alter price drop not null; insert into item values (1e12, 1e19)",
    );
    await load();
    expect((await types()).filter((type) => /^(ID|PRICE)/.test(String(type)))).toEqual([
      "ID INT64",
      "PRICE FIXED_LEN_BYTE_ARRAY DECIMAL 24 4",
    ]);
    expect(await current()).toEqual([
      ["1", "-1234.5600", "-123456789012345678901.123456789", "é", "2027-01-04 10:15:00.123456"],
      ["1000000000000", "10000000000000000000.0000", null, null, null],
      ["2", "2.0000", null, null, null],
    ]);
  });

  test("begins anew for another kind of type, and puts the earlier files aside", async () => {
    const { lake, load, types, current } = series();
    await source("create table item (id int primary key, price text); insert into item values (1, '5 EUR')");
    await load();
    await source("alter table item alter price type int using left(price, 1)::int");
    await load();
    expect([await types(), await current()]).toEqual([["ID INT32", "PRICE INT32"], [["1", "5"]]]);
    expect(readdirSync(join(lake, "_odp", "replaced", "0000000001"))).toEqual(["erp_item.parquet"]);
  });

  test("gives its current rows to the manual's query, whatever its columns are called", async () => {
    const { load, current } = series();
    await source(
      "create table item (id int primary key, filename text, file_row_number int); insert into item values (1, 'z', 9)",
    );
    await load();
    await source(
      "update item set filename = 'b', file_row_number = 5; update item set filename = 'a', file_row_number = 1",
    );
    await load();
    expect(await current()).toEqual([["1", "a", "1"]]);
  });
});
