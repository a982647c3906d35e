import { describe, expect, test } from "vitest";
import { Gateway } from "../odata/gateway.ts";
import { freshName, useProvider } from "../support/provider.ts";

const api = useProvider();
const id = { name: "ID", type: "INT4", key: true };

async function holding(field, values: unknown[] = [], definition = {}) {
  const name = freshName();
  await api.define(name, { fields: [id, { name: "V", ...field }], ...definition });
  const post = (body, headers?) => api.call("POST", `/v1/datasources/${name}/changes`, body, headers);
  const answer = await post(values.map((V, ID) => ({ ID, V })));
  const stored = async () => (await api.state(name)).map(({ V }) => V);
  const query = (body) => api.call("POST", `/v1/datasources/${name}/query`, body);
  return { name, answer, post, stored, query };
}

describe("values", () => {
  test.each([
    [{ type: "BOOLEAN" }, [true, "X", "f", 0, null], [true, true, false, false, false]],
    [{ type: "TEXT", nullable: true }, [" a ", "", null, "\\N"], [" a ", "", null, "\\N"]],
    [{ type: "INT4", nullable: true }, [0, null, ""], [0, null, null]],
    [{ type: "RAW", nullable: true }, ["", null], ["", null]],
    [
      { type: "NUMERIC" },
      ["1.50", "-0.0", "1e-3", "nan", "-inf", "007"],
      ["1.50", "0.0", "0.001", "NaN", "-Infinity", "7"],
    ],
    [{ type: "NUMERIC", length: 5, decimals: 2 }, [1.5, "NaN"], ["1.50", "NaN"]],
    [{ type: "DOUBLE" }, ["1e-7", "-0", "NaN", "inf"], [1e-7, -0, "NaN", "Infinity"]],
    [{ type: "DATE" }, ["20240229", "0001-02-29 BC", "Infinity"], ["2024-02-29", "0001-02-29 BC", "infinity"]],
    [{ type: "TIME" }, ["08:05", "080509.120", "24:00:00"], ["08:05:00", "08:05:09.12", "24:00:00"]],
    [{ type: "TIMETZ" }, ["08:05:09Z", "08:05:09.5-0930"], ["08:05:09+00", "08:05:09.5-09:30"]],
    [
      { type: "DATETIME" },
      ["2027-01-04 10:15:00.50", "20270104101500"],
      ["2027-01-04T10:15:00.5", "2027-01-04T10:15:00"],
    ],
    [{ type: "TIMESTAMPTZ" }, ["0001-01-01T00:30:00.000001+01"], ["0001-12-31T23:30:00.000001Z BC"]],
    [{ type: "UUID" }, ["A0EEBC999C0B4EF8BB6D6BB9BD380A11"], ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]],
    [
      { type: "JSON", nullable: true },
      ['{"a":  1}', "null", null, true, { a: [1] }],
      ['{"a":  1}', "null", null, "true", '{"a":[1]}'],
    ],
    [{ type: "TIMS" }, ["240000", 240000, "24:00:00"], ["24:00:00", "24:00:00", "24:00:00"]],
    [{ type: "LANG" }, ["EN", "de", "ZH", "E", "e"], ["E", "D", "1", "E", "e"]],
    [{ type: "LANG", length: 2 }, ["EN"], ["EN"]],
    [{ type: "DATS" }, ["0", 0], [null, null]],
    [{ type: "CHAR", length: 6, conversion: "ALPHA" }, ["  4711", " A1"], ["004711", " A1"]],
  ])("%j is delivered in its canonical form", async (field, given, expected) => {
    expect(await (await holding(field, given)).stored()).toEqual(expected);
  });

  test.each([
    [{ type: "BOOLEAN" }, "maybe", "true or false"],
    [{ type: "NUMERIC", length: 5, decimals: 2 }, "Infinity", "infinite"],
    [{ type: "DOUBLE" }, "1e-999", "range"],
    [{ type: "DATE" }, "2027-01-04T10:00:00", "time of day"],
    [{ type: "DATE" }, "4714-11-23 BC", "outside the years"],
    [{ type: "TIME" }, "24:00:00.1", "time of day"],
    [{ type: "TIME", decimals: 3 }, "08:05:09.1234", "nothing is rounded"],
    [{ type: "DATETIME" }, "2027-01-04T10:00:00+01:00", "has a zone"],
    [{ type: "TIMESTAMPTZ" }, "2027-01-04T10:00:00.1234567Z", "nothing is rounded"],
    [{ type: "JSON" }, "{a}", "not JSON"],
    [{ type: "LANG" }, "QQ", "too long"],
  ])("%j refuses %j", async (field, value, cause) => {
    const { answer } = await holding(field, [value]);
    expect(answer.body.errors).toEqual([{ row: 1, field: "V", value, message: expect.stringContaining(cause) }]);
  });

  test.each([
    ["NUMERIC", "123456789012345678901234567890.10"],
    ["JSON", '{"n":\t1.10, "list": [12345678901234567890, "}"]}'],
  ])("%s keeps %s without quotes as it was written", async (type, text) => {
    const { post, stored } = await holding({ type });
    await post(`[{"V": ${text} , "ID": 1}]`);
    expect(await stored()).toEqual([text]);
  });

  test("NaN without quotes is refused with its row and field", async () => {
    const { post } = await holding({ type: "FLTP" });
    const { body } = await post('[{"ID": 1, "V": 1}, {"ID": 2, "V": NaN}]');
    expect(body.errors).toMatchObject([{ row: 2, field: "V", value: "NaN" }]);
  });

  test.each([
    [{ type: "TIMS" }, "ID;V\n1;24:00:00\n", ["24:00:00"]],
    [{ type: "LANG" }, "ID,V\n1,EN\n", ["E"]],
    [{ type: "DATS" }, "ID,V\n1,0\n2,20260304\n", [null, "2026-03-04"]],
  ])("SAP's own values load from a file into %j", async (field, csv, expected) => {
    const { post, stored } = await holding(field);
    await post(csv, { "content-type": "text/csv" });
    expect(await stored()).toEqual(expected);
  });

  test.each([
    [{ ...id, nullable: true }, "cannot be nullable"],
    [{ ...id, edmType: "Edm.Guid" }, "must be Edm.Int32"],
    [{ ...id, columnType: "int); drop table x; --" }, "Postgres type"],
    [{ ...id, type: "TIME", decimals: 7 }, "the limit is 6"],
  ])("the field %j is refused", async (field, cause) => {
    expect((await api.call("PUT", "/v1/datasources/ZBAD", { fields: [field] })).body.detail).toContain(cause);
  });
});

describe("null", () => {
  test("is selected by EQ and NE, and by no comparison", async () => {
    const { query } = await holding({ type: "NUMERIC", nullable: true }, [null, "0", "1.0", "1.00", "NaN"]);
    const ids = async (option, low) =>
      (await query({ selection: [{ field: "V", option, low }] })).body.rows?.map(({ ID }) => ID).join("");
    expect([await ids("EQ", null), await ids("NE", null), await ids("NE", 0), await ids("LT", 1)]).toEqual([
      "0",
      "1234",
      "0234",
      "1",
    ]);
    expect([await ids("EQ", 1), await ids("GT", "Infinity"), await ids("LT", null)]).toEqual(["23", "4", undefined]);
  });

  test("is a group of its own, and no aggregate counts it", async () => {
    const { query } = await holding({ type: "NUMERIC", nullable: true }, ["1.0", null, "1.00", "-2"]);
    const aggregates = ["COUNT", "SUM", "MIN"].map((name) => ({ function: name, field: "V" }));
    expect((await query({ groupBy: ["V"], aggregates })).body.rows.map(Object.values)).toEqual([
      [null, 0, null, null],
      ["-2", 1, "-2", "-2"],
      ["1.0", 2, "2.00", "1.0"],
    ]);
  });

  test.each([
    ["AIMD", [0, 5, null]],
    ["ABR", [null, 0, 0, 5, -5, null]],
    ["ADD", [null, 0, 5, -5, null]],
  ])("to 0 and back is a change under %s", async (deltaProcess, expected) => {
    const { name, post } = await holding({ type: "INT4", nullable: true, keyFigure: true }, [null], { deltaProcess });
    const subscription = await api.subscribe(name, { initialData: false });
    await post([null, 0, 5, null].map((V) => ({ ID: 0, V })));
    expect((await api.pull(subscription)).map(({ V }) => V)).toEqual(expected);
  });

  test("a key figure that is summed refuses NaN", async () => {
    const { answer } = await holding({ type: "NUMERIC", keyFigure: true }, ["NaN"], { deltaProcess: "ABR" });
    expect(answer.body.detail).toContain("cannot be summed");
  });

  test("a field that becomes nullable and wider keeps its subscribers, and its value in rows that are older than it", async () => {
    const { name, post } = await holding({ type: "INT4" }, [7]);
    const subscription = await api.subscribe(name, { initialData: false });
    const put = (V, ADDED) =>
      api.call("PUT", `/v1/datasources/${name}`, {
        fields: [id, { name: "V", ...V }, { name: "ADDED", type: "INT4", ...ADDED }],
      });
    await put({ type: "INT4" }, {});
    expect((await put({ type: "INT8", nullable: true }, { nullable: true })).headers.get("odp-effect")).toBe(
      "compatible",
    );
    expect(await api.state(name)).toEqual([{ ID: 0, V: "7", ADDED: 0 }]);
    await post([{ ID: 0, ADDED: null }]);
    expect(await api.pull(subscription)).toMatchObject([{ V: "7", ADDED: null, ODQ_CHANGEMODE: "U" }]);
    expect((await put({ type: "INT8" }, { nullable: true })).status).toBe(409);
  });
});

test.each([
  [{ type: "BOOLEAN" }, true, "Boolean", true, "true"],
  [{ type: "TEXT" }, "a ", "String", "a ", "'a '"],
  [{ type: "NUMERIC", length: 5, decimals: 2 }, "8.5", "Decimal", "8.50", "8.5M"],
  [{ type: "NUMERIC" }, "Infinity", "String", "Infinity", "'Infinity'"],
  [{ type: "DOUBLE" }, "-Infinity", "Double", "-INF", "-INF"],
  [{ type: "DATE" }, "1969-12-31", "DateTime", "/Date(-86400000)/", "datetime'1969-12-31T00:00:00'"],
  [{ type: "TIME" }, "08:05:09.000001", "Time", "PT08H05M09.000001S", "time'PT08H05M09.000001S'"],
  [{ type: "TIMETZ" }, "08:05:09+01", "String", "08:05:09+01", "'08:05:09+01'"],
  [
    { type: "TIMESTAMPTZ" },
    "1970-01-01T00:00:01.000001Z",
    "Decimal",
    "19700101000001.0000010",
    "datetimeoffset'1970-01-01T01:00:01.000001+01:00'",
  ],
  [
    { type: "TIMESTAMPTZ", decimals: 3 },
    "1970-01-01T00:00:01.5Z",
    "DateTimeOffset",
    "/Date(1500+0000)/",
    "datetimeoffset'1970-01-01T00:00:01.5Z'",
  ],
  [
    { type: "DATETIME", decimals: 0 },
    "1970-01-01T00:00:01",
    "DateTime",
    "/Date(1000)/",
    "datetime'1970-01-01T00:00:01'",
  ],
  [
    { type: "UUID" },
    "f".repeat(32),
    "Guid",
    "ffffffff-ffff-ffff-ffff-ffffffffffff",
    "guid'ffffffff-ffff-ffff-ffff-ffffffffffff'",
  ],
  [{ type: "RAW", edmType: "Edm.Binary" }, "00FF", "Binary", "AP8=", "binary'00FF'"],
])(
  "over OData, %j delivers %j as Edm.%s and finds it by filter and key",
  async (field, value, edmType, delivered, literal) => {
    const fields = [{ name: "K", ...field, key: true }, id, { name: "V", ...field, nullable: true }];
    const gateway = await Gateway.define(
      api,
      [
        { K: value, ID: 1, V: value },
        { K: value, ID: 2, V: null },
      ],
      { fields },
    );
    const get = async (address) => (await gateway.call(address, { accept: "application/json" })).body.d;
    const filtered = async (filter) => (await get(`${gateway.set}?$filter=${encodeURIComponent(filter)}`)).results;
    expect((await gateway.call("$metadata")).body).toContain(`Name="V" Type="Edm.${edmType}"`);
    const [found, ...others] = await filtered(`V eq ${literal}`);
    expect([found.V, others]).toEqual([delivered, []]);
    expect(await get(found.__metadata.uri)).toEqual(found);
    expect(await filtered("V eq null")).toMatchObject([{ ID: 2, V: null }]);
  },
);
