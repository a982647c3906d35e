import { describe, expect, test } from "vitest";
import { odpFor } from "../cli/odp.ts";
import { changes, useSources } from "../sources/source-database.ts";
import { hasConcurrency } from "../support/database.ts";

const { api, sql, table, module, query, url } = useSources();
const id = { name: "ID", type: "INT4", key: true };

const putAgain = (name: string, rest = {}) =>
  api.call("PUT", `/v1/datasources/${name}`, { source: { kind: "table", connection: "erp", table: name }, ...rest });

async function subscribed(name: string) {
  const subscription = await api.subscribe(name);
  await api.pull(subscription);
  return subscription;
}

test("values that no ABAP type holds arrive exactly", async () => {
  const name = await table(
    "id int primary key, n numeric, t time, d date",
    "values (1, 1/3.0, '08:05:09.123456', 'infinity')",
  );
  expect(await api.pull(await api.subscribe(name))).toMatchObject([
    { N: "0.33333333333333333333", T: "08:05:09.123456", D: "infinity" },
  ]);
});

test("a change from NULL to 0 is a delta", async () => {
  const name = await table("id int primary key, n int", "values (1, null)");
  const subscription = await subscribed(name);
  await sql(`update ${name} set n = 0`);
  expect(await api.pull(subscription)).toMatchObject([{ N: 0, ODQ_CHANGEMODE: "U" }]);
});

test.each([
  ["proposed", undefined],
  ["declared", [id, { name: "COLUMN_2", type: "INT8" }, { name: "COLUMN_3", type: "INT4" }]],
])("%s fields of columns without Latin names stay with them when they change places", async (_, fields) => {
  const name = await table('id int primary key, "数量" int, "金额" int', "values (1, 2, 300)", { fields });
  const subscription = await subscribed(name);
  await sql(`alter table ${name} add tmp bigint; update ${name} set tmp = "数量"; alter table ${name} drop "数量";
    alter table ${name} rename tmp to "数量"`);
  expect(await api.pull(subscription)).toEqual([]);
  await putAgain(name, { fields });
  expect(await api.pull(subscription)).toEqual([]);
  expect(await api.state(name)).toEqual([{ ID: 1, COLUMN_2: "2", COLUMN_3: 300 }]);
});

test("columns whose names give the same field name each get a field", async () => {
  const name = await table('id int primary key, "a b" int, "A_B" int, odq_changemode int', "values (1, 2, 3, 4)");
  expect(await api.state(name)).toEqual([{ ID: 1, A_B: 2, A_B_2: 3, ODQ_CHANGEMODE_2: 4 }]);
});

describe("a PUT without fields", () => {
  test("keeps the ABAP types that a DataSource has", async () => {
    const fields = [
      id,
      { name: "NOTE", type: "STRING" },
      { name: "CODE", type: "CHAR", length: 4 },
      { name: "FLAG", type: "CHAR", length: 1 },
      { name: "N", type: "DEC", length: 37, decimals: 14 },
      { name: "AT", type: "TIMESTAMPL" },
      { name: "COLUMN_7", type: "INT4" },
    ];
    const name = await table(
      'id int primary key, note text, code varchar(4), flag boolean, n numeric, at timestamptz, "数量" int',
      "",
      { fields },
    );
    await subscribed(name);
    expect((await putAgain(name)).headers.get("odp-effect")).toBe("unchanged");
    await sql(`alter table ${name} alter id type bigint, alter code type varchar(9)`);
    expect((await putAgain(name)).body.fields).toMatchObject(
      fields.with(0, { ...id, type: "INT8" }).with(2, { length: 9 }),
    );
  });

  test("follows columns that grew, and subscribers get what then differs", async () => {
    const name = await table(
      "id int primary key, n numeric(5,2) not null, r real, note varchar(2)",
      "values (1, 1.5, 0.5, 'a')",
    );
    const subscription = await subscribed(name);
    await sql(`alter table ${name} alter id type bigint, alter n type numeric(9,3), alter n drop not null, alter r type float8,
      alter note type text; insert into ${name} values (3000000000, null, 0.1, 'long ')`);
    expect((await putAgain(name)).status).toBe(200);
    expect((await api.pull(subscription)).map((row) => Object.values(row).slice(0, 5))).toEqual([
      ["1", "1.500", 0.5, "a", "U"],
      ["3000000000", null, 0.1, "long ", "C"],
    ]);
  });
});

describe("a declared field that turns NULL into its initial value", () => {
  const fields = [
    id,
    { name: "N", type: "INT4" },
    { name: "FLAG", type: "CHAR", length: 1 },
    { name: "DAY", type: "DATS" },
  ];
  const withNulls = () =>
    table(
      "id int, n int, flag boolean, day date",
      "values (1, null, true, null), (2, null, false, null), (3, 0, true, null)",
      { fields },
    );

  test("is named in the request's log, until it is made nullable", async () => {
    const name = await withNulls();
    const subscription = await api.subscribe(name);
    const request = await api.open(subscription);
    expect(request.log.filter(({ level }) => level === "warning")).toMatchObject([
      { message: expect.stringContaining("initial value of N (2 rows).") },
    ]);
    await api.fetch(request);
    await api.confirm(request);
    await putAgain(name, { fields: fields.with(1, { ...fields[1], nullable: true }) });
    const delta = await api.open(subscription);
    expect(delta.log.filter(({ level }) => level === "warning")).toEqual([]);
    expect(changes(await api.fetch(delta))).toBe("U1 U2");
  });

  test.runIf(hasConcurrency)("is named by odp verify, which reads a boolean as the source does", async () => {
    const name = await withNulls();
    const { code, stdout } = await odpFor(api).run(["verify", name, url(), "--table", name]);
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/NULL in the source.* N \(2 rows\).*\s+NULL in z\d+.* N \(2 rows\).*\s+Equal/),
    ]);
  });
});

test("a function's values reach the new types", async () => {
  const types = ["BOOLEAN", "DOUBLE", "JSON", "TIMESTAMPTZ", "INT4"];
  const fields = [
    id,
    ...types.map((type) => ({ name: type, type, nullable: true })),
    { name: "FLAG", type: "CHAR", length: 1 },
  ];
  const row =
    "{ ID: 1, BOOLEAN: false, DOUBLE: NaN, JSON: { a: [1] }, TIMESTAMPTZ: new Date(1500), INT4: null, FLAG: true }";
  expect((await query(await module(`yield [${row}]`, { fields }))).map(Object.values)).toEqual([
    [1, false, "NaN", '{"a":[1]}', "1970-01-01T00:00:01.5Z", null, "X"],
  ]);
});
