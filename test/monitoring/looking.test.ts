import { strFromU8, unzipSync } from "fflate";
import { describe, expect, it } from "vitest";
import { brief, defineOrders, orders } from "../support/orders.ts";
import { type Json, useProvider } from "../support/provider.ts";

const api = useProvider();

async function download(path: string) {
  return new Uint8Array(await (await fetch(api.url + path)).arrayBuffer());
}

describe("looking at changes", () => {
  it("shows before and after images beside what is delivered", async () => {
    const name = await defineOrders(api, { deltaProcess: "ABR" });
    await api.subscribe(name, { initialData: false });
    await api.post(name, [{ ID: "A", AMOUNT: 1 }]);
    await api.post(name, [{ ID: "A", AMOUNT: 2 }]);
    await api.post(name, [{ ID: "A", ODQ_CHANGEMODE: "D" }]);
    const { items } = await api.get(`/v1/queues/${name}/changes`);
    expect(
      items.map(({ position, before, after, delivered }: Json) => [
        position,
        before?.AMOUNT,
        after?.AMOUNT,
        brief(delivered),
      ]),
    ).toEqual([
      [0, undefined, "1.00", ["C/1 A  1.00"]],
      [1, "1.00", "2.00", ["U/-1 A  -1.00", "U/1 A  2.00"]],
      [2, "2.00", undefined, ["D/-1 A  -2.00"]],
    ]);
    expect(brief((await api.get(`/v1/queues/${name}/rows?from=2`)).rows)).toEqual(["D/-1 A  -2.00"]);
    expect((await api.get(`/v1/queues/${name}/changes?from=1&to=2`)).items).toMatchObject([{ position: 1 }]);
  });

  it("pages through exactly a request's rows, and leaves it unconfirmable", async () => {
    const name = await defineOrders(api);
    const selection = [{ field: "ID", option: "CP", low: "*00" }];
    const subscription = await api.subscribe(name, { initialData: false, selection, fields: ["AMOUNT"] });
    await api.post(name, orders(2500));
    const request = await api.open(subscription);
    const seen: Json[] = [];
    for (let cursor = "0"; cursor; ) {
      const page = await api.get(`${request.links.self}/changes?limit=10&cursor=${cursor}`);
      seen.push(...page.items.flatMap((change: Json) => change.delivered));
      cursor = page.next;
    }
    await download(`${request.links.rows}?format=xlsx&peek`);
    expect((await api.call("POST", request.links.confirm)).body.code).toBe("not-fetched");
    expect(seen).toHaveLength(25);
    expect(seen).toEqual(await api.fetch(request));
  });

  it("says so when the changes were reorganized", async () => {
    const name = await defineOrders(api);
    const subscription = await api.subscribe(name, { initialData: false });
    await api.post(name, orders(2));
    await api.pull(subscription);
    await api.reorganize({ recoveryHours: 0 });
    expect((await api.call("GET", `/v1/queues/${name}/changes?from=0`)).status).toBe(410);
    expect(await api.get(`/v1/queues/${name}/changes`)).toEqual({ items: [], next: null });
  });
});

describe("rows as xlsx", () => {
  const fields = [
    { name: "ID", type: "NUMC", length: 6, key: true },
    { name: "TEXT", type: "STRING" },
    { name: "DAY", type: "DATS" },
    { name: "AMOUNT", type: "DEC", length: 31, decimals: 2 },
  ];

  it("keeps text as text and every digit of a number", async () => {
    const [name, copy] = [await defineOrders(api, { fields }), await defineOrders(api, { fields })];
    await api.post(name, [
      { ID: "1", TEXT: "=1+1", DAY: "2027-01-04", AMOUNT: "-8.50" },
      { ID: "2", TEXT: "<b>&amp; _x0041_\r\n\u0001😀", DAY: "0001-01-01", AMOUNT: "12345678901234567890123456789.01" },
      { ID: "3", TEXT: "007" },
    ]);
    const workbook = await download(`/v1/datasources/${name}/rows?format=xlsx`);
    const sheet = strFromU8(unzipSync(workbook)["xl/worksheets/sheet1.xml"]!);
    expect(sheet).toMatch(/<c r="B2"[^>]* t="inlineStr"><is><t[^>]*>=1\+1</);
    expect(sheet).toMatch(/<c r="D2" s="\d+"><v>-8.50</);
    const type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
    await api.ok("POST", `/v1/datasources/${copy}/changes`, workbook, { "content-type": type });
    expect(await api.state(copy)).toEqual(await api.state(name));
  });

  it("refuses a value that no cell can hold, rather than cut it", async () => {
    const name = await defineOrders(api, { fields });
    await api.post(name, [{ ID: "1", TEXT: "x".repeat(40_000) }]);
    expect((await api.call("GET", `/v1/datasources/${name}/rows?format=xlsx`)).body.detail).toMatch(/TEXT.*CSV/);
  });
});
