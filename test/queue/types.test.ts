import { describe, expect, it } from "vitest";
import { freshName, useProvider } from "../support/provider.ts";

const api = useProvider();

async function roundTrip(field, values) {
  const name = freshName();
  await api.define(name, { fields: [{ name: "V", ...field }] });
  const answer = await api.call(
    "POST",
    `/v1/datasources/${name}/changes`,
    values.map((V) => ({ V })),
  );
  return { answer, stored: (await api.state(name)).map(({ V }) => V) };
}

const money = { type: "CURR", length: 31, decimals: 2 };
const widest = "-99999999999999999999999999999.99";

describe("values are exact", () => {
  it.each([
    [
      { type: "CHAR", length: 4 },
      [" a  ", 'q"\\\t', "😀😀😀😀", "\0\n", null, 12],
      [" a", 'q"\\\t', "😀😀😀😀", "\0\n", "", "12"],
    ],
    [
      { type: "CHAR", length: 6, conversion: "ALPHA" },
      ["4711", 7, "A1", "00000000042", ""],
      ["004711", "000007", "A1", "000042", ""],
    ],
    [{ type: "STRING" }, ["x".repeat(300_000)], ["x".repeat(300_000)]],
    [{ type: "CUKY" }, ["EUR"], ["EUR"]],
    [{ type: "UNIT" }, ["KG "], ["KG"]],
    [{ type: "LANG" }, ["E"], ["E"]],
    [{ type: "CLNT" }, ["002"], ["002"]],
    [{ type: "NUMC", length: 4 }, ["17", 17, null], ["0017", "0017", "0000"]],
    [{ type: "DATS" }, ["20240229", "9999-12-31", "00000000", null], ["2024-02-29", "9999-12-31", null, null]],
    [{ type: "TIMS" }, ["080509", "23:59:59", null], ["08:05:09", "23:59:59", "00:00:00"]],
    [
      money,
      [8.5, "-0", "12.25-", ".5", "1e3", widest, null],
      ["8.50", "0.00", "-12.25", "0.50", "1000.00", widest, "0.00"],
    ],
    [{ type: "DEC", length: 3, decimals: 3 }, ["0.1230", 1e-3], ["0.123", "0.001"]],
    [{ type: "QUAN", length: 5 }, ["00012"], ["12"]],
    [{ type: "INT1" }, [255, "7", null], [255, 7, 0]],
    [{ type: "INT2" }, [-32768], [-32768]],
    [{ type: "INT4" }, ["2147483647", "5.0"], [2147483647, 5]],
    [{ type: "INT8" }, ["-9223372036854775808", 5, null], ["-9223372036854775808", "5", "0"]],
    [{ type: "FLTP" }, [0.1, "1.5E+300", null], [0.1, 1.5e300, 0]],
    [
      { type: "TIMESTAMP" },
      ["20270104101500", "2027-01-04T00:30:00+01:00", "0"],
      ["2027-01-04T10:15:00Z", "2027-01-03T23:30:00Z", null],
    ],
    [
      { type: "TIMESTAMPL" },
      ["20270104101500.1234567", "2027-01-04T10:15:00.5Z"],
      ["2027-01-04T10:15:00.1234567Z", "2027-01-04T10:15:00.5000000Z"],
    ],
    [{ type: "RAW", length: 2 }, ["0aff", null], ["0AFF", ""]],
  ])("%j is delivered in its canonical form", async (field, given, expected) => {
    expect((await roundTrip(field, given)).stored).toEqual(expected);
  });

  it.each([
    [{ type: "CHAR", length: 2 }, "abc", "too long"],
    [{ type: "CHAR", length: 2 }, "\ud800", "surrogate"],
    [{ type: "CHAR", length: 9 }, true, "boolean"],
    [{ type: "NUMC", length: 2 }, "1a", "digits"],
    [{ type: "NUMC", length: 2 }, "100", "too long"],
    [{ type: "DATS" }, "2027-02-29", "no such day"],
    [{ type: "DATS" }, "2027-13-01", "no such day"],
    [{ type: "TIMS" }, "24:00:01", "time of day"],
    [money, "1.005", "nothing is rounded"],
    [money, `1${widest.slice(1)}`, "too large"],
    [money, 0.1 + 0.2, "as a string"],
    [money, "1,5", "not a number"],
    [{ type: "INT1" }, -1, "range"],
    [{ type: "INT4" }, 1.5, "whole number"],
    [{ type: "INT8" }, 2 ** 53 + 2, "as a string"],
    [{ type: "FLTP" }, "1e999", "range"],
    [{ type: "TIMESTAMP" }, "2027-01-04T10:15:00.5Z", "nothing is rounded"],
    [{ type: "RAW" }, "ABC", "hex"],
  ])("%j refuses %j, naming row, field and cause", async (field, value, cause) => {
    const { answer, stored } = await roundTrip(field, [null, value]);
    expect(answer.status).toBe(422);
    expect(answer.body.errors).toEqual([{ row: 2, field: "V", value, message: expect.stringContaining(cause) }]);
    expect(stored).toEqual([]);
  });

  it("refuses a JSON number whose digits a float would drop", async () => {
    const name = freshName();
    await api.define(name, { fields: [{ name: "V", ...money }] });
    for (const [type, body] of [
      ["application/json", '[{"V": 10000000000000000001}]'],
      ["application/x-ndjson", '{"V": 1.0000000000000000001}'],
    ]) {
      const answer = await api.call("POST", `/v1/datasources/${name}/changes`, body, { "content-type": type });
      expect(answer.body.errors).toMatchObject([
        { row: 1, field: "V", message: expect.stringContaining("as a string") },
      ]);
    }
  });

  it("delivers the same text as JSON, NDJSON and CSV", async () => {
    const name = freshName();
    await api.define(name, {
      fields: [
        { name: "/bic/t", type: "STRING" },
        { name: "D", type: "DATS" },
      ],
    });
    const texts = ["=1+1", 'a,"b"', "line\r\nbreak", " back\\slash\t."];
    await api.post(
      name,
      texts.map((text) => ({ "/BIC/T": text })),
    );
    const path = `/v1/datasources/${name}/rows`;
    const ndjson = await api.ok("GET", path, undefined, { accept: "application/x-ndjson" });
    expect(ndjson.trim().split("\n").map(JSON.parse)).toEqual(texts.map((text) => ({ "/BIC/T": text, D: null })));
    expect(await api.get(`${path}?format=csv`)).toBe(
      '/BIC/T,D\n=1+1,\n"a,""b""",\n"line\r\nbreak",\n" back\\slash\t.",\n',
    );
    expect((await api.call("GET", path, undefined, { accept: "image/png" })).status).toBe(406);
  });
});
