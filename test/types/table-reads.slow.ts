import { expect, test } from "vitest";
import { useSources } from "../sources/source-database.ts";

const { api, sql, table, query } = useSources();

test("the source applies a selection on each new type as the service does", async () => {
  const values = {
    boolean: ["false", "true"],
    text: ["", "a", "a ", "b"],
    "char(3)": ["", "a", "b"],
    mood: ["happy", "sad"],
    inet: ["10.0.0.1", "9.0.0.0/8"],
    numeric: ["-Infinity", "-1", "1.50", "NaN"],
    float4: ["-Infinity", "0.1", "NaN"],
    date: ["-infinity", "0044-03-15 BC", "2027-01-04", "12345-01-01"],
    time: ["08:05:09", "08:05:09.5", "24:00:00"],
    timetz: ["08:00:00+01", "07:00:00+00", "07:30:00+00"],
    timestamptz: ["0044-03-15T10:00:00Z BC", "2027-01-04T10:15:00Z", "2027-01-04T10:15:00.5Z", "infinity"],
    uuid: ["0".repeat(32), "a".repeat(32)],
  };
  await sql("create type mood as enum ('sad', 'happy')");
  for (const [type, ascending] of Object.entries(values)) {
    const name = await table(
      `id int primary key, v ${type}`,
      `values (9, null), ${ascending.map((text, at) => `(${at}, '${text}')`)}`,
    );
    const ids = async (option: string, low: string) =>
      (await query(name, { selection: [{ field: "V", option, low }] })).map(({ ID }) => ID).sort();
    const all = [...ascending.keys()];
    expect(await ids("LE", ascending.at(-1)!), type).toEqual(all);
    expect(await ids("GT", ascending[0]!), type).toEqual(all.slice(1));
    expect(await ids("NE", ascending[1]!), type).toEqual([...all.toSpliced(1, 1), 9]);
  }
});

test("a read that fails or ends in the middle of a table leaves the source usable", async () => {
  const name = await table(
    "id int primary key, note text",
    "select n, repeat('x', 200) from generate_series(1, 5000) n",
  );
  await sql(`create view ${name}_v as select id, note, 1 / (4000 - id) as n from ${name}`);
  await api.define(`${name}_V`, { source: { kind: "table", connection: "erp", table: `${name}_v` } });
  expect((await api.call("GET", `/v1/datasources/${name}_V/rows`)).body.detail).toContain("division by zero");
  expect((await api.ok("POST", `/v1/datasources/${name}/preview`, { packageSize: 2, calls: 1 })).rows).toHaveLength(2);
  expect(await query(name, { aggregates: [{ function: "COUNT" }] })).toEqual([{ COUNT: 5000 }]);
});
