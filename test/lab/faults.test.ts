import { describe, expect, it, onTestFinished, vi } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { Api, type Json, useProvider } from "../support/provider.ts";
import { rowsFrom, tenRows } from "./lab-provider.ts";

const api = useProvider({ lab: true });
const modes = (rows: Json[]) => rows.map((row) => row.ODQ_CHANGEMODE);
const fired = async ({ id }: Json) =>
  (await api.get("/v1/lab/faults")).items.find((rule: Json) => rule.id === id).fired;

describe("faults on OData", () => {
  it("answers one page with any status, body and headers, as often as asked", async () => {
    const { arm, init, read, tokens } = await tenRows(api);
    const headers = { "Content-Type": "text/html", "retry-after": "7" };
    await arm({ kind: "status", status: 503, body: "<h1>Down</h1>", headers }, { page: 2 }, 1);
    await arm({ kind: "status", status: 200, body: { odd: true } }, { page: 2 }, 1);
    const next = (await init(5)).body.d.__next;
    const refused = await read(next);
    expect([refused.status, refused.body]).toEqual([503, "<h1>Down</h1>"]);
    expect([refused.headers.get("content-type"), refused.headers.get("retry-after")]).toEqual(["text/html", "7"]);
    expect(await read(next)).toMatchObject({ status: 200, body: { odd: true } });
    expect(await tokens()).toEqual([]);
    expect((await read(next)).body.d.results).toHaveLength(5);
    expect(await tokens()).toHaveLength(1);
  });

  it.each([
    ["012", "RODPS_REPL_ODP_FETCH_XML"],
    ["013", "RODPS_REPL_ODP_OPEN"],
  ])("gives error %s and leaves the subscription as it was", async (code, words) => {
    const { arm, init, read } = await tenRows(api);
    const link = (await init()).body.d.__delta;
    expect((await arm({ kind: "odp-error", code }, {}, 1)).match.face).toBe("odata");
    const { status, body } = await init();
    expect([status, body.error.code]).toEqual([400, `RSODP_ODATA/${code}`]);
    expect(body.error.message.value).toContain(words);
    expect((await read(link)).status).toBe(200);
  });

  it("aims by user, mode and DataSource", async () => {
    const [{ arm, init, read, set }, other] = [await tenRows(api), await tenRows(api)];
    await arm({ kind: "status", status: 500 }, { user: "victim", mode: "init" });
    const answers = [
      await init(0, "victim"),
      await init(),
      await read(set, "", "victim"),
      await other.init(0, "victim"),
    ];
    expect(answers.map(({ status }) => status)).toEqual([500, 200, 200, 200]);
  });

  it("cuts a page, which then does not count as fetched", async () => {
    const { arm, init, tokens, journal } = await tenRows(api);
    await arm({ kind: "cut" }, {}, 1);
    await expect(init()).rejects.toThrow();
    expect(await tokens()).toEqual([]);
    expect(await journal("mode=init")).toMatchObject([{ status: 200, complete: false, faults: ["cut"] }]);
  });

  it("combines small pages, an empty one and missing links, and still delivers every row once", async () => {
    const { arm, init, read, tokens } = await tenRows(api);
    await arm({ kind: "page-size", size: 4 });
    await arm({ kind: "empty-page" }, { page: 2 });
    await arm({ kind: "omit-delta-link" }, {}, 1);
    await arm({ kind: "omit-preference-applied" }, {}, 1);
    const pages = [await init()];
    while (pages.at(-1)!.body.d.__next) pages.push(await read(pages.at(-1)!.body.d.__next));
    expect(pages.map(({ body }) => body.d.results.length)).toEqual([4, 0, 4, 2]);
    expect(pages.flatMap(({ body }) => body.d.results)).toMatchObject(rowsFrom(0, 10));
    expect(pages.map(({ headers }) => headers.has("preference-applied"))).toEqual([false, true, true, true]);
    expect(pages.at(-1)!.body.d.__delta).toBeUndefined();
    expect(await tokens()).toHaveLength(1);
  });

  it("lets a cap on the page size end with its rule", async () => {
    const { arm, init, read } = await tenRows(api);
    const { id } = await arm({ kind: "page-size", size: 3 });
    const next = (await init()).body.d.__next;
    await api.ok("DELETE", `/v1/lab/faults/${id}`);
    expect((await read(next)).body.d.results).toHaveLength(7);
    expect((await api.call("DELETE", `/v1/lab/faults/${id}`)).status).toBe(404);
  });

  it("marks inserts as updates, and ends a subscription", async () => {
    const { name, arm, init, read } = await tenRows(api);
    await arm({ kind: "inserts-as-updates" }, { mode: "delta" });
    const first = (await init()).body.d;
    await api.post(name, [...rowsFrom(10, 1), { ID: "K0", ODQ_CHANGEMODE: "D" }]);
    const delta = (await read(first.__delta)).body.d;
    expect([modes(first.results)[0], ...modes(delta.results)]).toEqual(["C", "U", "D"]);
    await arm({ kind: "end-subscription" }, {}, 1);
    expect((await read(delta.__delta)).body.error.code).toBe("RSODP_ODATA/013");
    expect((await api.get(`/v1/subscriptions?datasource=${name}`)).items).toEqual([]);
  });

  it("delays a page, and notes a caller who gave up meanwhile", async () => {
    const { arm, set, init, journal, tokens } = await tenRows(api);
    const rule = await arm({ kind: "delay", seconds: 3600 }, {}, 1);
    const caller = new AbortController();
    const headers = { ...api.as("etl", "x").headers, prefer: "odata.track-changes" };
    const hanging = fetch(api.url + set, { headers, signal: caller.signal }).catch(() => "gave up");
    await vi.waitFor(async () => expect(await fired(rule)).toBe(1), 20_000);
    caller.abort();
    expect(await hanging).toBe("gave up");
    await vi.waitFor(
      async () => expect(await journal("mode=init")).toMatchObject([{ status: null, faults: ["delay"] }]),
      20_000,
    );
    expect(await tokens()).toEqual([]);
    await arm({ kind: "delay", seconds: 0.01 });
    expect((await init()).body.d.results).toHaveLength(10);
  });
});

describe("quirks of real systems", () => {
  it("ignores the page size on deltas", async () => {
    const { name, arm, init, read } = await tenRows(api);
    await arm({ kind: "ignore-page-size" }, { mode: "delta" });
    const first = (await init(6)).body.d;
    const link = (await read(first.__next)).body.d.__delta;
    await api.post(name, rowsFrom(10, 9));
    const delta = await read(link, "odata.track-changes,odata.maxpagesize=6");
    expect([first.results.length, delta.body.d.results.length, delta.body.d.__next]).toEqual([6, 9, undefined]);
    expect(delta.headers.get("preference-applied")).toBe("odata.track-changes");
  });

  it("puts a second question mark into the delta link, which works once it is repaired", async () => {
    const { name, set, arm, read } = await tenRows(api);
    await arm({ kind: "second-question-mark" });
    const link = (await read(`${set}?sap-client=300`, "odata.track-changes")).body.d.__delta;
    expect(link).toMatch(/\?\$format=json&sap-client=300\?!deltatoken='\w+'$/);
    await api.post(name, rowsFrom(10, 1));
    expect(modes((await read(link)).body.d.results)).toEqual(Array(11).fill(""));
    expect(modes((await read(link.replace("?!", "&!"))).body.d.results)).toEqual(["C"]);
  });

  it("lists dead tokens for five minutes after a terminate, to their owner only", async () => {
    const { set, arm, init, read, tokens } = await tenRows(api);
    await arm({ kind: "stale-delta-links" });
    const link = (await init()).body.d.__delta;
    const listed = await tokens();
    await read(set.replace("/EntityOf", "/TerminateDeltasForEntityOf"));
    expect(await tokens()).toEqual([listed[0]]);
    expect((await read(link)).body.error.code).toBe("RSODP_ODATA/013");
    expect((await read(set.replace("/EntityOf", "/DeltaLinksOfEntityOf"), "", "other")).body.d.results).toEqual([]);
    await init();
    expect(await tokens()).toMatchObject([listed[0], { IsInitialLoad: true }]);
    await api.ok("POST", "/v1/lab/clock", { advanceSeconds: 300 });
    expect(await tokens()).toMatchObject([{ DeltaToken: expect.not.stringMatching(listed[0].DeltaToken) }]);
  });

  it("fails on every try whichever page holds a value, in both formats", async () => {
    const { name, set, arm, init, read } = await tenRows(api);
    await api.post(name, [{ ID: "K7", TEXT: '<"odd">' }]);
    await arm({ kind: "unserializable-value", value: '<"odd">' });
    const next = (await init(5)).body.d.__next;
    const answers = [await read(next), await read(next), await init(), await read(`${set}?$format=atom`)];
    expect(answers.map(({ status }) => status)).toEqual([500, 500, 500, 500]);
    expect((await read(`${set}?$select=ID`)).body.d.results).toHaveLength(10);
  });
});

describe("faults on REST", () => {
  it("caps packages, and refuses to confirm one that was only cut or refused", async () => {
    const { name, arm } = await tenRows(api);
    await arm({ kind: "page-size", size: 5 });
    await arm({ kind: "status", status: 502 }, { face: "rest", page: 2 }, 1);
    await arm({ kind: "cut" }, { page: 2 }, 1);
    const request = await api.open(await api.subscribe(name));
    const second = `/v1/requests/${request.id}/packages/2`;
    expect(request.packages).toBe(2);
    await api.get(`/v1/requests/${request.id}/packages/1`);
    await api.get(`${second}?peek=true`);
    expect(await api.call("GET", second)).toMatchObject({ status: 502, body: "Bad Gateway" });
    await expect(api.call("GET", second)).rejects.toThrow();
    expect((await api.call("POST", request.links.confirm)).body.code).toBe("not-fetched");
    await api.get(second);
    await api.confirm(request);
  });

  it("sends as many bytes as asked before a cut", async () => {
    const { name, arm } = await tenRows(api);
    await arm({ kind: "cut", afterBytes: 9 });
    const request = await api.open(await api.subscribe(name));
    const response = await fetch(`${api.url}${request.links.rows}?format=ndjson`, {
      headers: { "accept-encoding": "identity" },
    });
    const reader = response.body!.getReader();
    expect(Buffer.from((await reader.read()).value!).toString()).toBe('{"ID":"K0');
    await expect(reader.read()).rejects.toThrow();
  });

  it("marks inserts as updates, and ends a subscription", async () => {
    const { name, arm } = await tenRows(api);
    const subscription = await api.subscribe(name, { initialData: false });
    await api.post(name, rowsFrom(10, 1));
    await arm({ kind: "inserts-as-updates" });
    const request = await api.open(subscription);
    expect(modes(await api.fetch(request))).toEqual(["U"]);
    await arm({ kind: "end-subscription" });
    expect((await api.call("GET", request.links.rows)).status).toBe(404);
    expect((await api.call("GET", `/v1/subscriptions/${subscription.id}`)).status).toBe(404);
  });

  it.skipIf(!hasConcurrency)("fires exactly as often as asked, across instances and parallel calls", async () => {
    const second = await api.startInstance();
    onTestFinished(second.stop);
    const { name, arm } = await tenRows(api);
    const { links } = await api.open(await api.subscribe(name));
    await arm({ kind: "status", status: 500 }, {}, 5);
    const callers = Array.from({ length: 16 }, (_, at) => (at % 2 ? api : new Api(second.url)));
    const answers = await Promise.all(callers.map((caller) => caller.call("GET", links.rows)));
    expect(answers.filter(({ status }) => status === 500)).toHaveLength(5);
  });
});

it.each([
  [{ face: "rest" }, { kind: "omit-delta-link" }, "REST has no delta links"],
  [{ face: "rest" }, { kind: "odp-error", code: "013" }, "Aim it at odata"],
  [{ face: "rest" }, { kind: "empty-page" }, "same rows each time"],
  [{ face: "rest" }, { kind: "omit-preference-applied" }, "no Prefer header"],
  [{ face: "rest", page: 2 }, { kind: "page-size", size: 1 }, "takes no page"],
  [{ mode: "full" }, { kind: "end-subscription" }, "needs a subscription"],
  [{}, { kind: "status", status: 500, headers: { a: "b\r\nc: d" } }, "printable ASCII"],
  [{}, { kind: "status", status: 500, headers: { "Content-Length": "1" } }, "Content-Length"],
  [{}, { kind: "explode" }, "effect.kind"],
])("refuses the rule %j %j", async (match, effect, words) => {
  const { status, body } = await api.call("POST", "/v1/lab/faults", { match, effect });
  expect([status, body.detail]).toEqual([400, expect.stringContaining(words)]);
});

describe("the journal", () => {
  it("shows one initial load, and a token that is read again and again", async () => {
    const { name, init, read, journal } = await tenRows(api);
    const link = (await init()).body.d.__delta;
    await api.post(name, rowsFrom(10, 1));
    await read(link);
    await read(link);
    expect(await journal("mode=init&page=1")).toMatchObject([
      { user: "etl", face: "odata", status: 200, link: "delta" },
    ]);
    const token = /'(.*)'/.exec(link)![1];
    expect(await journal("mode=delta")).toMatchObject([{ token }, { token }]);
    expect((await journal("face=rest")).map(({ method }) => method)).toEqual(["PUT", "POST", "POST"]);
  });

  it("holds no credentials, wherever a client puts them", async () => {
    const { set, read } = await tenRows(api);
    await api.ok("DELETE", "/v1/lab/journal");
    await read(`${set}?$top=1&sap-client=100&sap-password=secret-word`);
    await api.call("GET", set, undefined, { authorization: "Bearer secret-word", cookie: "a=secret-word" });
    await api.call("GET", "/v1/datasources?limit=1&key=secret-word");
    const { items } = await api.get("/v1/lab/journal");
    expect(items).toMatchObject([
      { url: `${set}?$top=1&sap-client=100&sap-password=***` },
      { status: 401, user: null },
      { url: "/v1/datasources?limit=1&key=***" },
    ]);
    expect(JSON.stringify(items)).not.toMatch(/secret-word|Basic/);
  });
});
