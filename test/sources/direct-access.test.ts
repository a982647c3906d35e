import { beforeAll, describe, expect, test } from "vitest";
import type { Json } from "../support/provider.ts";
import { useSources } from "./source-database.ts";

// Already Wednesday, 31 March in Berlin, three days after the clocks went forward.
const clock = { now: () => new Date("2027-03-30T22:30:00Z") };
const { api, table, query } = useSources(() => ({ clock, timeZone: "Europe/Berlin" }));
let name: string;

beforeAll(async () => {
  name = await table(
    "id int primary key, area varchar(2), amount numeric(20, 2), ratio float8, day date, stamp timestamptz",
    `values (1, 'A', 900719925474099.31, 0.1, '2027-03-31', '2027-03-30 22:00Z'), (2, 'A', 0.01, 0.2, null, '2027-03-30 21:59:59.999999Z'),
            (3, 'B', -10, 0, '2027-03-30', '2027-03-31 21:59:59.999999Z'), (4, 'B', 9, 0, '2027-02-28', '2027-03-31 22:00Z')`,
  );
});

const ids = async (selection: unknown, variables?: object) =>
  (await query(name, { selection, variables })).map(({ ID }: Json) => ID);
const refusal = async (body: object) => (await api.call("POST", `/v1/datasources/${name}/query`, body)).body.detail;

describe("dynamic filters", () => {
  test("dates are resolved in the system time zone, and shown on the request", async () => {
    const days = {
      today: "2027-03-31",
      yesterday: "2027-03-30",
      "today-7d": "2027-03-24",
      "today+2w": "2027-04-14",
      "today-1m": "2027-02-28",
      "start-of-week": "2027-03-29",
      "end-of-week-1w": "2027-03-28",
      "start-of-month-1d": "2027-02-28",
      "end-of-month+1m": "2027-04-30",
      "end-of-quarter+1m": "2027-06-30",
      "start-of-year-1y": "2026-01-01",
    };
    const selection = Object.keys(days).map((date) => ({ field: "DAY", low: { date } }));
    const request = await api.ok("POST", `/v1/datasources/${name}/requests`, { selection });
    expect([request.selection.map(({ low }: Json) => low), request.rows]).toEqual([Object.values(days), 3]);
  });

  test("on a time stamp a date stands for the whole local day", async () => {
    const on = (option: string) => ids([{ field: "STAMP", option, low: { date: "today" } }]);
    expect(await Promise.all(["EQ", "NE", "LT", "LE", "GT", "GE"].map(on))).toEqual([
      [1, 3],
      [2, 4],
      [2],
      [1, 2, 3],
      [4],
      [1, 3, 4],
    ]);
  });

  test("variables are filled from the call, with a value, a date or a list", async () => {
    const selection = [
      { field: "DAY", low: { variable: "days" } },
      { field: "AREA", low: { variable: "area" } },
    ];
    expect(await ids(selection, { area: "B", days: [{ date: "today-1d" }, "20270228"] })).toEqual([3, 4]);
    expect(await refusal({ selection, variables: { area: "B" } })).toContain("variable days has no value");
    expect(await refusal({ selection, variables: { area: "B", days: [] } })).toContain("at least one value");
  });

  test("what cannot be resolved is refused, as is any dynamic value in a subscription", async () => {
    expect(await refusal({ selection: [{ field: "DAY", low: { date: "last week" } }] })).toContain("today-7d");
    expect(await refusal({ selection: [{ field: "AREA", low: { date: "today" } }] })).toContain("AREA is TEXT 2");
    const selection = [{ field: "DAY", low: { date: "today" } }];
    const { status, body } = await api.call("POST", "/v1/subscriptions", {
      datasource: name,
      subscriber: "BW",
      selection,
    });
    expect([status, body.detail]).toEqual([400, expect.stringContaining("no dates or variables")]);
  });
});

describe("query", () => {
  const aggregates = [
    { function: "SUM", field: "amount" },
    { function: "SUM", field: "RATIO" },
    { function: "MAX", field: "AMOUNT" },
    { function: "MIN", field: "DAY", as: "first" },
    { function: "COUNT" },
  ];

  test("groups and aggregates exactly, alike on a table and on posted rows, without the queue", async () => {
    const expected = [
      {
        AREA: "A",
        SUM_AMOUNT: "900719925474099.32",
        SUM_RATIO: 0.3,
        MAX_AMOUNT: "900719925474099.31",
        first: "2027-03-31",
        COUNT: 2,
      },
      { AREA: "B", SUM_AMOUNT: "-1.00", SUM_RATIO: 0, MAX_AMOUNT: "9.00", first: "2027-02-28", COUNT: 2 },
    ];
    await api.define("ZPOSTED", { fields: (await api.get(`/v1/datasources/${name}`)).fields });
    await api.post("ZPOSTED", await api.state(name));
    for (const source of [name, "ZPOSTED"])
      expect(await query(source, { groupBy: ["area"], aggregates })).toEqual(expected);
    expect((await api.get(`/v1/queues/${name}`)).rows).toBe(0);
  });

  test("totals of no rows are one row", async () => {
    expect(await query(name, { selection: [{ field: "ID", low: 0 }], aggregates })).toEqual([
      { SUM_AMOUNT: "0.00", SUM_RATIO: 0, MAX_AMOUNT: null, first: null, COUNT: 0 },
    ]);
  });

  test("selects on a field that it does not deliver", async () => {
    expect(await query(name, { selection: [{ field: "DAY", low: null }], fields: ["AREA"] })).toEqual([
      { ID: 2, AREA: "A" },
    ]);
  });

  test("refuses what it cannot compute", async () => {
    expect(await refusal({ aggregates: [{ function: "SUM", field: "AREA" }] })).toContain("numeric");
    expect(await refusal({ aggregates: [{ function: "MIN" }] })).toContain('needs a "field"');
    expect(await refusal({ groupBy: ["AREA", "area"] })).toContain("Two columns");
  });
});
