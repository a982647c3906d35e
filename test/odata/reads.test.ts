import { beforeAll, describe, expect, test } from "vitest";
import { freshName, useProvider } from "../support/provider.ts";
import { Gateway, ids, itemFields, items, tracked } from "./gateway.ts";

const provider = useProvider();
const paged = { prefer: "odata.maxpagesize=2" };

async function fromFile() {
  const name = freshName();
  const csv = `ID,NAME,AMOUNT\n${items(9)
    .map((row) => `${Object.values(row)}\n`)
    .join("")}`;
  await provider.ok("PUT", `/v1/files/${name}.csv`, csv);
  return { source: { kind: "file", file: `${name}.csv`, snapshot: false } };
}
const keyless = itemFields.map((field) => ({ ...field, key: false }));

describe.each([
  ["a keyed source", () => Gateway.define(provider, items(9))],
  ["a source without a key", () => Gateway.define(provider, items(9), { fields: keyless })],
  [
    "a pulled source without a key",
    async () => Gateway.define(provider, [], { ...(await fromFile()), fields: keyless }),
  ],
  ["a pulled source", async () => Gateway.define(provider, [], await fromFile())],
])("%s", (_, define) => {
  let gateway: Gateway;
  beforeAll(async () => {
    gateway = await define();
  });

  test("serves $top, $skip, $count and a read by key without a request", async () => {
    const count = async (query: string) => (await gateway.call(`${gateway.set}/$count?${query}`, tracked())).body;
    expect(ids(await gateway.rows("$top=2"))).toEqual([1, 2]);
    expect(ids(await gateway.rows("$skip=7"))).toEqual([8, 9]);
    expect([await gateway.rows("$top=0"), await gateway.rows("$skip=20")]).toEqual([[], []]);
    expect(await gateway.json(`${gateway.set}?$top=1&$skip=2&$inlinecount=allpages`)).toMatchObject({
      __count: "9",
      results: [{ ID: 3 }],
    });
    const feed = await gateway.json(`${gateway.set}?$filter=ID gt 3&$top=1&$skip=2&$inlinecount=allpages`);
    expect(feed).toMatchObject({ __count: "6", results: [{ ID: 6 }] });
    expect(await gateway.json(feed.results[0].__metadata.uri, tracked())).toEqual(feed.results[0]);
    expect([await count(""), await count("$filter=ID gt 3"), await count("$skip=7&$top=5")]).toEqual(["9", "6", "2"]);
    expect([await gateway.requests(), await gateway.subscriptions()]).toEqual([[], []]);
  });

  test("serves a paged full read as a request, which its last page confirms", async () => {
    const { pages, delta } = await gateway.load(
      `${gateway.set}?$filter=ID gt 4&$select=NAME&$inlinecount=allpages`,
      paged,
    );
    expect(pages.map((page) => [page.__count, page.results.length])).toEqual([
      ["5", 2],
      ["5", 2],
      ["5", 1],
    ]);
    expect(pages[2].results).toEqual([
      { __metadata: expect.objectContaining({ uri: expect.stringContaining("9") }), NAME: "item 9" },
    ]);
    expect((await gateway.json(pages[2].results[0].__metadata.uri)).ID).toBe(9);
    expect([delta, await gateway.subscriptions()]).toEqual([undefined, []]);
    expect((await gateway.requests())[0]).toMatchObject({ mode: "full", status: "confirmed" });
  });

  test("pages what $top and $skip leave", async () => {
    const { pages, rows } = await gateway.load(
      `${gateway.set}?$filter=ID ne 4&$skip=1&$top=5&$inlinecount=allpages`,
      paged,
    );
    expect([ids(rows), pages.map((page) => page.__count)]).toEqual([
      [2, 3, 5, 6, 7],
      ["8", "8", "8"],
    ]);
  });
});

test("a paged full read is one snapshot, is its user's own, and leaves the subscription alone", async () => {
  const gateway = await Gateway.define(provider, items(3));
  const { delta } = await gateway.init();
  const { __next } = await gateway.json(gateway.set, paged);
  await gateway.post([{ ID: 3, ODQ_CHANGEMODE: "D" }]);
  expect((await new Gateway(provider, gateway.name, "other").refusal(__next)).status).toBe(400);
  expect((await gateway.load(__next)).rows).toMatchObject([{ ID: 3, ODQ_CHANGEMODE: "", ODQ_ENTITYCNTR: "0" }]);
  expect((await gateway.load(delta)).rows).toMatchObject([{ ID: 3, ODQ_CHANGEMODE: "D" }]);
});

test("a pulled source is asked for its changes when a token is read", async () => {
  const definition = await fromFile();
  const gateway = await Gateway.define(provider, [], definition);
  const { rows, delta } = await gateway.init(4);
  await provider.ok("PUT", `/v1/files/${definition.source.file}`, "ID,NAME,AMOUNT\n2,changed,1.00\n");
  expect([rows.length, ids((await gateway.load(delta)).rows)]).toEqual([9, [2]]);
});

test("an initial load that fails leaves no subscription", async () => {
  const definition = await fromFile();
  const gateway = await Gateway.define(provider, [], definition);
  await provider.ok("PUT", `/v1/files/${definition.source.file}?force=true`, "ID,NAME,AMOUNT\nx,bad,1.00\n");
  expect((await gateway.refusal(gateway.set, tracked())).text).toContain("ID");
  expect(await gateway.subscriptions()).toEqual([]);
});

test("a source without delta has no companions, and does not apply tracking", async () => {
  const gateway = await Gateway.define(provider, [], { ...(await fromFile()), fields: keyless });
  expect(await gateway.json("")).toEqual({ EntitySets: [gateway.set] });
  expect((await gateway.call("$metadata")).body).not.toMatch(/change-tracking|FunctionImport/);
  const { headers, body } = await gateway.call(`${gateway.set}?$format=json`, tracked());
  expect([headers.get("preference-applied"), Object.keys(body.d), body.d.results.length]).toEqual([
    null,
    ["results"],
    9,
  ]);
});

test.each([
  ["?$orderby=ID down", 400, "optional asc or desc"],
  ["?$orderby=NOPE", 400, "Property NOPE not found"],
  ["?$expand=X", 400, "$expand is not supported"],
  ["?$count=true", 400, "$count is not supported"],
  ["?$format=xlsx", 400, "Use json"],
  ["?$top=-1", 400, "whole number"],
  ["?$top=1&$top=2", 400, "given twice"],
  ["?$select=NOPE", 400, "Property NOPE not found"],
  ["?$filter=AMOUNT gt 1M", 400, "not filterable"],
  ["?$filter=%ff", 400, "percent-encoded"],
  ["('%zz')", 400, ""],
  ["(1)?$filter=ID eq 2", 400, "$filter is not supported"],
  ["('1')", 400, "Edm.Int32"],
  ["(NAME='x')", 400, "ID="],
  ["(2)", 404, "No row has this key"],
  ["(1)/NAME", 404, "segment NAME"],
  ["X", 404, "Resource not found"],
])("S%s is refused", async (rest, status, cause) => {
  const gateway = await Gateway.define(provider, items(1));
  expect(await gateway.refusal(gateway.set + rest)).toMatchObject({ status, text: expect.stringContaining(cause) });
});
