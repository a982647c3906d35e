import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { temporaryFolder } from "../support/processes.ts";
import type { Json } from "../support/provider.ts";
import { useWarehouse } from "./warehouse.ts";

const { provider, transfer } = useWarehouse();

/** Each field, with three values as the provider delivers them. */
const samples: [object, ...unknown[]][] = [
  [{ name: "DOC", type: "CHAR", length: 10, key: true, conversion: "ALPHA" }, "0000000001", "0000000002", "0000000003"],
  [{ name: "DAY", type: "DATS", key: true }, null, "0001-01-01", "9999-12-31"],
  [{ name: "ITEM", type: "NUMC", length: 6 }, "000000", "000010", "999999"],
  [
    { name: "BIG", type: "CURR", length: 31, decimals: 2 },
    "0.00",
    "12345678901234567890123456789.01",
    "-99999999999999999999999999999.99",
  ],
  [{ name: "SMALL", type: "QUAN", length: 18, decimals: 3 }, "0.000", "-0.001", "999999999999999.999"],
  [{ name: "NOTE", type: "STRING" }, "", ' a,"b"\r\n\\.\n😀\t', "\\N"],
  [{ name: "CLOCK", type: "TIMS" }, "00:00:00", "08:05:09", "23:59:59"],
  [{ name: "STAMP", type: "TIMESTAMP" }, null, "1969-12-31T23:59:59Z", "9999-12-31T23:59:59Z"],
  [{ name: "FINE", type: "TIMESTAMPL" }, null, "2027-01-04T10:15:00.1234567Z", "9999-12-31T23:59:59.9999999Z"],
  [{ name: "TINY", type: "INT1" }, 0, 1, 255],
  [{ name: "HUGE", type: "INT8", keyFigure: false }, "0", "-9223372036854775808", "9223372036854775807"],
  [{ name: "RATIO", type: "FLTP" }, 0, 0.1, -1.5e300],
  [{ name: "GUID", type: "RAW", length: 4 }, "", "00FF", "5C782C22"],
];
const fields = samples.map(([field]) => field as Json);
const rows = [1, 2, 3].map((at) =>
  Object.fromEntries(samples.map((sample, index) => [fields[index].name, sample[at]])),
);
const asText = (row: Json) => fields.map(({ name }) => String(row[name] ?? ""));
const deletes = rows.map(({ DOC, DAY }) => ({ DOC, DAY, ODQ_CHANGEMODE: "D" }));

test.runIf(hasConcurrency).each(["overwrite", "sum"] as const)(
  "values reach a table exactly, with %s",
  async (update) => {
    const dtp = await transfer({ fields, deltaProcess: "ABR" }, { update });
    const stored = () =>
      dtp.sql(`select doc as "DOC", day::text as "DAY", item as "ITEM", big as "BIG", small as "SMALL", note as "NOTE",
      clock as "CLOCK", to_char(stamp at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"') as "STAMP", fine as "FINE", tiny as "TINY",
      huge as "HUGE", ratio as "RATIO", upper(encode(guid, 'hex')) as "GUID" from $table order by doc`);
    await provider.post(dtp.name, rows);
    await dtp.load();
    expect(await stored()).toEqual(rows);

    await provider.post(dtp.name, deletes);
    await dtp.load();
    expect(await stored()).toEqual([]);
    await provider.post(
      dtp.name,
      rows.map((row) => ({ ...row, BIG: "9".repeat(29) })),
    );
    await dtp.load();
    await provider.post(dtp.name, rows);
    await dtp.load();
    expect(await stored()).toEqual(rows);
  },
);

async function fileOf(format: "ndjson" | "csv" | "parquet") {
  const to = temporaryFolder();
  const dtp = await transfer({ fields }, { to, format, packageSize: 2 });
  await provider.post(dtp.name, rows);
  await dtp.load();
  return join(to, readdirSync(to).find((name) => name.endsWith(format))!);
}

test("values reach NDJSON exactly", async () => {
  const lines = readFileSync(await fileOf("ndjson"), "utf8")
    .trimEnd()
    .split("\n");
  expect(lines.map((line) => JSON.parse(line))).toMatchObject(rows);
});

test("values reach CSV exactly", async () => {
  expect(parse(readFileSync(await fileOf("csv")), { columns: true }).map(asText)).toEqual(rows.map(asText));
});

async function parquetResponse() {
  const { name, client } = await transfer({ fields });
  await provider.post(name, rows);
  const request = await client.requests.settle(await client.requests.openFull(name));
  const response = await client.requests.streamRows(request.id, { format: "parquet" });
  const path = join(temporaryFolder(), "rows.parquet");
  writeFileSync(path, Buffer.from(await response.arrayBuffer()));
  return path;
}

test.each([
  ["file", () => fileOf("parquet")],
  ["response", parquetResponse],
])("values reach a Parquet %s exactly and typed, as DuckDB reads it", async (_, parquet) => {
  const duck = await (await DuckDBInstance.create()).connect();
  const read = async (query: string) => (await duck.runAndReadAll(query)).getRowObjectsJson();
  await duck.run("create table loaded as from read_parquet($1)", [await parquet()]);
  expect((await read("describe loaded")).map(({ column_type }) => column_type).join("; ")).toBe(
    "VARCHAR; DATE; VARCHAR; DECIMAL(31,2); DECIMAL(18,3); VARCHAR; VARCHAR; TIMESTAMP WITH TIME ZONE; VARCHAR; INTEGER; BIGINT; DOUBLE; BLOB; VARCHAR; INTEGER",
  );
  const casts = `DAY::text as DAY, BIG::text as BIG, SMALL::text as SMALL, hex(GUID) as GUID,
    strftime(make_timestamp(epoch_us(STAMP)), '%Y-%m-%dT%H:%M:%SZ') as STAMP`;
  expect(await read(`select * replace (${casts}) from loaded`)).toMatchObject(rows);
  duck.closeSync();
});
