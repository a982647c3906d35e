import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { limits } from "../../src/core/model/limits.ts";
import { hasConcurrency } from "../support/database.ts";
import type { Answer } from "../support/provider.ts";
import { MiB, startService } from "./service-process.ts";

const key = { name: "ID", type: "STRING", key: true };
const fields = [key, { name: "TEXT", type: "STRING" }, { name: "N", type: "INT4" }];
const changes = "/v1/datasources/Z/changes";
const ndjson = { "content-type": "application/x-ndjson" };
const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => make(index));
/** Nearly as much of this as a JSON body may hold. */
const flood = (text: string) => text.repeat((limits.jsonBodyBytes - 1000) / text.length);

function expectRefusal({ status, body }: Answer, limit: RegExp) {
  expect(status, JSON.stringify(body).slice(0, 300)).toSatisfy((status: number) => status >= 400 && status < 500);
  expect(JSON.stringify(body)).toMatch(limit);
  expect(JSON.stringify(body).length).toBeLessThan(200_000);
}

async function start(definition: object = { fields }) {
  const { api } = await startService();
  await api.define("Z", definition);
  return api;
}

describe.skipIf(!hasConcurrency)("with a heap of 256 MiB", { timeout: 300_000 }, () => {
  it("takes what is just within each limit, and refuses what is far beyond it by name", async () => {
    const api = await start();
    const subscription = await api.subscribe("Z", { initialData: false });
    const define = (count: number) =>
      api.call("PUT", "/v1/datasources/ZWIDE", { fields: times(count, (n) => ({ name: `F${n}`, type: "INT4" })) });
    const subscribe = (subscriber: string, selection: object[]) =>
      api.call("POST", "/v1/subscriptions", { datasource: "Z", subscriber, selection });
    const open = (options: object) => api.call("POST", subscription.links.requests, options);
    const filter = (depth: number) => `${"(".repeat(depth)}N eq 1${")".repeat(depth)}`;
    const cases: [limit: number, farBeyond: number, named: RegExp, call: (size: number) => Promise<Answer>][] = [
      [
        limits.rowBytes - 4,
        100 * MiB,
        /40 MiB/,
        (size) => api.call("POST", changes, JSON.stringify({ ID: "A", TEXT: "x".repeat(size) }), ndjson),
      ],
      [
        limits.rowBytes / 2 - 4,
        30 * MiB,
        /40 MiB/,
        (size) => api.call("POST", changes, JSON.stringify({ ID: "B", TEXT: `€${"\n".repeat(size)}` }), ndjson),
      ],
      [limits.keyBytes, 30 * MiB, /1024 bytes/, (size) => api.call("POST", changes, [{ ID: "k".repeat(size) }])],
      [limits.fields, 30_000, /1000 fields/, define],
      [
        limits.selectionRanges,
        30_000,
        /10000 ranges/,
        (count) =>
          subscribe(
            "R",
            times(count, (low) => ({ field: "N", low })),
          ),
      ],
      [
        limits.patternCharacters,
        30 * MiB,
        /255 characters/,
        (size) => subscribe("P", [{ field: "ID", option: "CP", low: "*".repeat(size) }]),
      ],
      [limits.packageSize, 1e15, /1000000/, (packageSize) => open({ packageSize })],
      [limits.waitSeconds, 1e15, /300/, (wait) => open({ wait })],
      [
        limits.filterDepth,
        5000,
        /limit of 32/,
        (depth) => api.as("a", "b").call("GET", `/sap/opu/odata/SAP/Z_Z_SRV/EntityOfZ?$filter=${filter(depth)}`),
      ],
    ];
    for (const [limit, farBeyond, named, call] of cases) {
      expect((await call(limit)).status, String(named)).toBeLessThan(300);
      for (const size of [limit + 1, farBeyond]) expectRefusal(await call(size), named);
    }
  });

  it("takes a JSON body of 32 MiB and a stream of 1 GiB, and no more", async () => {
    const api = await start();
    const blanks = Buffer.alloc(MiB, " ").fill("\n", MiB - 1);
    const packedBlanks = gzipSync(blanks);
    const padded = (bytes: number, row: string, type: string) => {
      const first = gzipSync(Buffer.concat([Buffer.from(row), blanks.subarray(row.length)]));
      const body = Buffer.concat([first, ...times(bytes / MiB - 1, () => packedBlanks)]);
      return api.call("POST", changes, body, { "content-type": type, "content-encoding": "gzip" });
    };
    expectRefusal(await padded(200 * MiB, '[{"ID":"no"}]', "application/json"), /32 MiB/);
    expectRefusal(await padded(limits.streamedBodyBytes + MiB, '{"ID":"no"}', "application/x-ndjson"), /1 GiB/);
    expect((await padded(limits.jsonBodyBytes, '[{"ID":"A"}]', "application/json")).body).toMatchObject({ created: 1 });
    // That it comes to its first row shows that it was taken in. Going through the rest would only take time.
    expectRefusal(await padded(limits.streamedBodyBytes, "{", "application/x-ndjson"), /Row 1 is not valid JSON/);
    expect(await api.state("Z")).toHaveLength(1);
  });

  it("refuses 32 MiB of tiny values, of nesting, of escapes and of digits", async () => {
    const api = await start({ fields: [...fields, { name: "DOC", type: "JSON" }] });
    const xml = { "content-type": "application/xml" };
    const csv = { "content-type": "text/csv" };
    const cases: [path: string, body: () => string, named: RegExp, headers?: Record<string, string>][] = [
      ["/v1/subscriptions", () => `{"selection":[${flood("{},")}{}]}`, /100000 values/],
      ["/v1/subscriptions", () => `{"selection":[${"{},".repeat(49_000)}{}]}`, /selection/],
      ["/v1/subscriptions", () => flood("["), /nested deeper/],
      ["/v1/subscriptions", () => `{"subscriber":"S","datasource":"${flood("Z")}"}`, /no DataSource/],
      [changes, () => `[${flood("[],")}[]]`, /must be an object/],
      [changes, () => `[{"ID":[${flood("{},")}{}]}]`, /100000 values/],
      [changes, () => `[{${flood('"ID":1,')}"ID":1}]`, /100000 values/],
      [changes, () => `{"ID":"A","TEXT":"${flood("\\n").repeat(2)}"}`, /40 MiB/, ndjson],
      [changes, () => `[{"ID":"A","DOC":"[${flood("{},")}"}]`, /is not JSON/],
      [changes, () => `[{"ID":"A","N":${flood("1")}}]`, /field N/],
      [changes, () => `{"ID":"${flood("x")}"}`, /1024 bytes/, ndjson],
      [changes, () => `ID,TEXT\nA,"${flood("x\n").repeat(2)}`, /40 MiB/, csv],
      [changes, () => `ID,TEXT\nA${flood(",")}`, /columns/, csv],
      ["/v1/datasources/import", () => flood("<a>"), /nested deeper/, xml],
      ["/v1/datasources/import", () => `<EntityType>${flood("<Property/>")}`, /300000 elements/, xml],
    ];
    for (const [path, body, named, headers] of cases) {
      const answer = await api
        .call("POST", path, body(), headers)
        .catch((cause) => Promise.reject(new Error(String(body), { cause })));
      expectRefusal(answer, named);
    }
    expect(await api.state("Z")).toEqual([]);
  });

  it("takes and updates a row whose one wide letter doubles its size in memory, and refuses a longer one", async () => {
    const api = await start();
    const subscription = await api.subscribe("Z", { initialData: false });
    const text = (letter: string, size: number) => `€${letter.repeat(size * MiB)}`;
    const post = (TEXT: string) => api.call("POST", changes, JSON.stringify({ ID: "A", TEXT }), ndjson);
    expect((await post(text("a", 38))).body.created).toBe(1);
    const csv = { "content-type": "text/csv" };
    expect((await api.call("POST", changes, `ID,TEXT\nA,${text("b", 38)}\n`, csv)).body.updated).toBe(1);
    expectRefusal(await post(text("c", 60)), /40 MiB/);
    expect((await api.pull(subscription)).map(({ TEXT }) => TEXT.slice(0, 2))).toEqual(["€a", "€b"]);
  });

  it("takes many large bodies at once", async () => {
    const api = await start();
    const body = Buffer.from(`{"datasource":"Z","subscriber":"${flood("S")}"}`);
    for (const answer of await Promise.all(times(12, () => api.call("POST", "/v1/subscriptions", body))))
      expectRefusal(answer, /subscriber/);
  });

  it("patches and deletes 120 rows of 1 MiB with a few bytes each", async () => {
    const api = await start();
    const TEXT = "x".repeat(MiB - 100);
    await api.call("POST", changes, times(120, (n) => JSON.stringify({ ID: `${n}`, TEXT })).join("\n"), ndjson);
    const subscription = await api.subscribe("Z", { initialData: false, fields: ["N"] });

    expect(
      await api.post(
        "Z",
        times(120, (n) => ({ ID: `${n}`, N: 1 })),
      ),
    ).toMatchObject({ updated: 120 });
    const oneRow = [{ ID: "new", TEXT }, ...times(120, (n) => ({ ID: "new", N: n + 1 }))];
    expect(await api.post("Z", oneRow)).toMatchObject({ created: 1, updated: 120 });
    const deletes = await Promise.all(times(120, (n) => api.post("Z", [{ ID: `${n}`, ODQ_CHANGEMODE: "D" }])));
    expect(deletes.map(({ deleted }) => deleted)).toEqual(times(120, () => 1));

    const { links } = await api.open(subscription);
    const rows = await api.fetch(await api.get(`${links.self}?wait=200`));
    expect(rows).toHaveLength(361);
    expect(rows.slice(120, 241).map(({ N }) => N)).toEqual(times(121, (n) => n));
  });

  it("takes rows that initial values make 250 KB long, and rows that each name other fields", async () => {
    const api = await start({ fields: times(limits.fields, (n) => ({ name: `F${n}`, type: "NUMC", length: 255 })) });
    expect(
      await api.post(
        "Z",
        times(500, () => ({})),
      ),
    ).toMatchObject({ created: 500 });
    expectRefusal(
      await api.call(
        "POST",
        changes,
        times(2000, () => ({})),
      ),
      /expands to more than 128 MiB/,
    );

    await api.define("ZSPARSE", {
      fields: [key, ...times(limits.fields - 1, (n) => ({ name: `F${n}`, type: "INT4" }))],
    });
    const rows = times(6000, (n) => ({
      ID: `${n}`,
      [`F${n % 999}`]: 1,
      [`F${(n * 7 + Math.floor(n / 999)) % 999}`]: 2,
    }));
    expect(await api.post("ZSPARSE", rows)).toMatchObject({ created: 6000 });
  });
});
