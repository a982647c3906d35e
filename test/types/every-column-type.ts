import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import fc from "fast-check";
import { afterAll, beforeAll, expect } from "vitest";
import { openTable } from "../../src/cli/actions/input-table.ts";
import { TestTransfer } from "../loader/warehouse.ts";
import { useSources } from "../sources/source-database.ts";
import { createTestDatabase, queryOnce, type TestDatabase } from "../support/database.ts";
import { temporaryFolder } from "../support/processes.ts";
import { arrayOf, builtInTypes, text } from "./column-values.ts";

const ownTypes = `create type mood as enum ('sad', 'a "b", c'); create type pair as (n int, t text);
  create domain price as numeric(7,2); create domain prices as price[]; create type span as range (subtype = float8)`;

/** Each with the type that it has in the target. */
const ownColumns: [string, string, fc.Arbitrary<string>][] = [
  ["mood", "text", fc.constantFrom("sad", 'a "b", c')],
  ["mood[]", "text[]", fc.constant('{sad,NULL,"a \\"b\\", c"}')],
  ["pair", "text", fc.constantFrom("(,)", '(1,"a b")')],
  ["price", "numeric(7,2)", fc.constant("8.5")],
  ["prices", "numeric(7,2)[]", fc.constant("{8.5,NULL}")],
  ["span", "text", fc.constant("[0.1,1e100)")],
];

export const columns = [
  ...Object.entries(builtInTypes).flatMap(([type, values]) => [
    { type, values },
    { type: `${type}[]`, values: arrayOf(type, values) },
  ]),
  ...ownColumns.map(([type, inTarget, values]) => ({ type, values, inTarget })),
  { type: "text not null", values: text(3) },
  { type: "inet not null", values: builtInTypes.inet! },
].map((column, place) => ({
  inTarget: undefined as string | undefined,
  ...column,
  name: `"${place}: ${column.type.replaceAll('"', "")}"`,
}));

const row = fc.tuple(...columns.map(({ type, values }) => (type.endsWith("not null") ? values : fc.option(values))));
const unusualSettings = `datestyle = 'German'; intervalstyle = 'sql_standard'; bytea_output = 'escape';
  extra_float_digits = -3; timezone = 'Asia/Kolkata'`.split(";");
const usualSettings =
  "-c datestyle=ISO -c intervalstyle=postgres -c bytea_output=hex -c extra_float_digits=1 -c timezone=UTC";

const inUsualSession = (url: string, statement: string, values?: unknown[]) =>
  queryOnce({ connectionString: url, options: usualSettings }, statement, values);

async function setUnusually(url: string) {
  const database = new URL(url).pathname.slice(1);
  await queryOnce(url, unusualSettings.map((setting) => `alter database ${database} set ${setting}`).join(";"));
}

/** A source and a target database, each with settings that change how values are written. */
export function useTwoDatabases(timeZone = "UTC") {
  const sources = useSources(async (url) => {
    await queryOnce(url, ownTypes);
    await setUnusually(url);
    return { timeZone };
  });
  let target: TestDatabase;
  beforeAll(async () => {
    target = await createTestDatabase();
    await setUnusually(target.url);
  });
  afterAll(() => target.drop());
  return { ...sources, targetUrl: () => target.url };
}

/** Sends random rows through an init and deltas, and compares the target and a Parquet file with the source after each. */
export async function replicateRandomRows(
  databases: ReturnType<typeof useTwoDatabases>,
  seed: number,
  rows: number,
  method: string,
) {
  const { api, table, url, targetUrl } = databases;
  const name = await table(`id int primary key, ${columns.map(({ name, type }) => `${name} ${type}`)}`, "", {
    source: { delta: { method } },
  });
  const transfer = new TestTransfer(api, { datasource: name, to: targetUrl(), packageSize: 7 });
  const write = async (round: number) => {
    const ids = Array.from({ length: rows }, (_, at) => at + (round * rows) / 2);
    const samples = fc.sample(row, { seed: seed + round, numRuns: rows });
    const tuples = ids.map((id, at) => `(${id}, ${columns.map((_, place) => `$${at * columns.length + place + 1}`)})`);
    const updates = columns.map(({ name }) => `${name} = excluded.${name}`);
    await inUsualSession(
      url(),
      `insert into ${name} values ${tuples} on conflict (id) do update set ${updates}`,
      samples.flat(),
    );
    await inUsualSession(url(), `delete from ${name} where id % 7 = ${round}`);
  };
  const asText = `select id, ${columns.map(({ name }) => `case when num_nulls(${name}) = 0 then concat(${name}) end as ${name}`)} from ${name} order by id`;

  for (const round of [0, 1, 2]) {
    await write(round);
    await transfer.load();
    const expected = await inUsualSession(url(), asText);
    expect(expected.length).toBeGreaterThan(rows / 2);
    expect(await inUsualSession(targetUrl(), asText)).toEqual(expected);
  }

  const described = `select attname, format_type(atttypid, atttypmod) as type, attnotnull from pg_attribute
    where attrelid = '${name}'::regclass and attnum > 0 order by attnum`;
  const inSource = await queryOnce(url(), described);
  expect(await queryOnce(targetUrl(), described)).toEqual(
    inSource.map((column, place) => ({ ...column, type: columns[place - 1]?.inTarget ?? column.type })),
  );

  const held = await openTable(targetUrl(), name, await transfer.client.datasources.get(name));
  expect(await transfer.client.reconciliations.run(name, held)).toMatchObject({
    equal: true,
    uncomparedFields: [],
    warnings: [],
  });
  await compareParquet(databases, name);
  return name;
}

const micros = (column: string) =>
  // Beyond what 64 bits hold, and for the infinities, Parquet has the ends of the years 1 to 9999.
  `case when ${column} = '-infinity' then -62135596800000000 when ${column} > '294247-01-10 04:00:54' then 253402300799999999
    else extract(epoch from ${column}) * 1000000 end::bigint`;

/** By DuckDB's type: the expressions that give the same text there and in Postgres. */
const comparable: Record<string, (column: string) => [string, string]> = {
  // As hex, since DuckDB's client drops a leading U+FEFF from a text.
  VARCHAR: (column) => [`lower(hex(${column}))`, `encode(convert_to(concat(${column}), 'utf8'), 'hex')`],
  BLOB: (column) => [`lower(hex(${column}))`, `encode(${column}, 'hex')`],
  DATE: (column) => [
    `${column} - date '1970-01-01'`,
    `case ${column} when 'infinity' then '9999-12-31' when '-infinity' then '0001-01-01' else ${column} end - '1970-01-01'`,
  ],
  TIMESTAMP: (column) => [`epoch_us(${column})`, micros(column)],
  "TIMESTAMP WITH TIME ZONE": (column) => [`epoch_us(${column})`, micros(column)],
  DECIMAL: (column) => [`regexp_replace(${column}::varchar, '^(-?)[.]', '\\10.')`, `nullif(${column}::numeric, 'NaN')`],
};

async function compareParquet({ api, url }: ReturnType<typeof useTwoDatabases>, name: string) {
  const file = join(temporaryFolder(), "rows.parquet");
  const response = await fetch(`${api.url}/v1/datasources/${name}/rows?format=parquet`);
  writeFileSync(file, Buffer.from(await response.arrayBuffer()));
  const duck = await (await DuckDBInstance.create()).connect();
  const query = async (statement: string) => (await duck.runAndReadAll(statement)).getRows();
  const types = (await query(`describe select * from '${file}'`)).slice(1) as string[][];
  const typeOf = (declared: string) => types[columns.findIndex(({ type }) => type === declared)]![1];
  expect(
    [
      "bool",
      "int8",
      "float4",
      "numeric",
      "numeric(10,2)",
      "date",
      "time",
      "timestamp",
      "timestamptz",
      "uuid",
      "bytea",
    ].map(typeOf),
  ).toEqual([
    "BOOLEAN",
    "BIGINT",
    "FLOAT",
    "VARCHAR",
    "DECIMAL(10,2)",
    "DATE",
    "VARCHAR",
    "TIMESTAMP",
    "TIMESTAMP WITH TIME ZONE",
    "VARCHAR",
    "BLOB",
  ]);

  // Padding means nothing in character(n), and money is delivered without its currency.
  const inPostgres = (column: string, type: string) =>
    ({ "char(4)": `${column}::text`, "money[]": `${column}::numeric[]` })[type] ?? column;
  const isFloat = (place: number) => ["FLOAT", "DOUBLE"].includes(types[place]![1]!);
  const pairs = columns.map(({ name, type }, place) => {
    const [field, duckType] = [`"${types[place]![0]}"`, types[place]![1]!.replace(/\(.*/, "")];
    const same = comparable[duckType] ?? ((column) => [column, column]);
    const expression = same(inPostgres(name, type))[1];
    return [
      isFloat(place) ? field : `(${same(field)[0]})::varchar`,
      `case when num_nulls(${name}) = 0 then (${expression})${duckType === "FLOAT" ? "::float8" : isFloat(place) ? "" : "::text"} end`,
    ];
  });
  const inSource = await inUsualSession(
    url(),
    `select ${pairs.map(([, expression], place) => `${expression} as c${place}`)} from ${name} order by id`,
  );
  const named = (values: unknown[]) => Object.fromEntries(values.map((value, place) => [columns[place]!.name, value]));
  const inFile = await query(`select ${pairs.map(([expression]) => expression)} from '${file}' order by "ID"`);
  expect(inFile.map(named)).toEqual(inSource.map((values) => named(Object.values(values))));
}
