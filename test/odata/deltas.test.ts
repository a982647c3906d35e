import { once } from "node:events";
import { get } from "node:http";
import pg from "pg";
import { describe, expect, test } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { type Json, useProvider } from "../support/provider.ts";
import { Gateway, ids, itemFields, items, tokenOf, tracked } from "./gateway.ts";

const provider = useProvider();
const images = (rows: Json[]) => rows.map((row) => `${row.ID} ${row.ODQ_CHANGEMODE}/${row.ODQ_ENTITYCNTR}`);
const dead = { status: 400, code: "RSODP_ODATA/013", text: expect.stringContaining("RODPS_REPL_ODP_OPEN") };
const unfetchable = { status: 400, code: "RSODP_ODATA/012", text: expect.stringContaining("RODPS_REPL_ODP_FETCH_XML") };

describe("an initial load", () => {
  test("comes in pages, and only the last has the delta link", async () => {
    const gateway = await Gateway.define(provider, items(5));
    const { pages, rows, delta } = await gateway.init(2);
    expect(pages.map(Object.keys)).toEqual([
      ["results", "__next"],
      ["results", "__next"],
      ["results", "__delta"],
    ]);
    expect(images(rows)).toEqual(["1 C/1", "2 C/1", "3 C/1", "4 C/1", "5 C/1"]);
    expect(pages[0].__next).toMatch(/\$skiptoken=D\d{14}_\d{9}(_\d{10}){3}$/);
    expect(delta).toMatch(/[?&]!deltatoken='D\d{14}_\d{9}'$/);
    expect(delta.startsWith(`${gateway.root}${gateway.set}?`)).toBe(true);
  });

  test.each([
    ["odata.track-changes,odata.maxpagesize=2", "odata.track-changes,odata.maxpagesize=2"],
    ["odata.maxpagesize=2, odata.track-changes", "odata.track-changes,odata.maxpagesize=2"],
    ["odata.track-changes", "odata.track-changes"],
    ["odata.maxpagesize=2", "odata.maxpagesize=2"],
    ["return=minimal", null],
  ])("answers Prefer: %s", async (prefer, applied) => {
    const gateway = await Gateway.define(provider);
    expect((await gateway.call(gateway.set, { prefer })).headers.get("preference-applied")).toBe(applied);
  });

  test("of an empty source gives a token that brings the first rows", async () => {
    const gateway = await Gateway.define(provider);
    const { rows, delta } = await gateway.init();
    await gateway.post(items(1));
    expect([rows, ids((await gateway.load(delta)).rows)]).toEqual([[], [1]]);
  });

  test("shows in the REST routes like any subscription", async () => {
    const gateway = await Gateway.define(provider, items(3));
    await gateway.load((await gateway.init(2, "?$filter=ID gt 1")).delta);
    expect(await gateway.subscriptions()).toMatchObject([
      {
        subscriberType: "ODATA",
        subscriber: "reader",
        owner: "reader",
        selection: "ID gt 1",
        status: "active",
        process: `Z_${gateway.name}_SRV/${gateway.set}`,
      },
    ]);
    expect((await gateway.requests()).at(-1)).toMatchObject({ mode: "init", status: "confirmed", rows: 2 });
  });

  test("replaces the user's subscription and kills its tokens, but not another user's", async () => {
    const gateway = await Gateway.define(provider, items(3));
    const other = new Gateway(provider, gateway.name, "other");
    const [first, others] = [await gateway.init(2), await other.init()];
    const second = await gateway.init();
    expect(await gateway.refusal(first.delta)).toEqual(dead);
    expect(await gateway.refusal(first.pages[0].__next)).toEqual(dead);
    expect(await other.refusal(second.delta)).toEqual(dead);
    await gateway.post(items(1, 4));
    expect(ids((await other.load(others.delta)).rows)).toEqual([4]);
    expect(await gateway.subscriptions()).toHaveLength(2);
  });

  test("leaves the subscription alone if it is refused", async () => {
    const gateway = await Gateway.define(provider, [{ NAME: "old" }], { fields: itemFields.slice(1), history: false });
    const { delta } = await gateway.load((await gateway.init()).delta);
    await provider.reorganize({ recoveryHours: 0 });
    await gateway.post([{ NAME: "new" }]);
    expect(await gateway.refusal(gateway.set, tracked())).toMatchObject({ status: 410 });
    expect((await gateway.load(delta)).rows).toMatchObject([{ NAME: "new" }]);
  });

  test.runIf(hasConcurrency)("answers 013 while another one's snapshot is being built", async () => {
    const gateway = await Gateway.define(provider, items(1));
    const blocker = new pg.Client(provider.database.url);
    await blocker.connect();
    await blocker.query("begin; lock table odp.state");
    const first = gateway.init();
    try {
      await expect.poll(gateway.requests, { timeout: 20_000 }).toMatchObject([{ status: "running" }]);
      expect(await gateway.refusal(gateway.set, tracked())).toEqual(dead);
    } finally {
      await blocker.end();
    }
    expect(ids((await first).rows)).toEqual([1]);
  });

  test("gives no token for a page that was cut", async () => {
    const rows = Array.from({ length: 30 }, (_, ID) => ({ ID, TEXT: "<".repeat(500_000) }));
    const gateway = await Gateway.define(provider, rows, { fields: [itemFields[0], { name: "TEXT", type: "STRING" }] });
    const call = get(gateway.root + gateway.set, { auth: "reader:any", headers: tracked() });
    const [response] = await once(call, "response");
    response.destroy();
    expect([await gateway.subscribed(), await gateway.deltaLinks()]).toEqual([true, []]);
  });

  test.each(["$orderby=ID", "$filter=NOPE eq 1", "$inlinecount=some"])(
    "with %s is refused and leaves the subscription",
    async (query) => {
      const gateway = await Gateway.define(provider, items(2));
      const { delta } = await gateway.init();
      expect((await gateway.refusal(`${gateway.set}?${query}`, tracked())).status).toBe(400);
      expect((await gateway.load(delta)).delta).toBe(delta);
    },
  );
});

describe("a delta", () => {
  test("has creates, updates and deletes as ordinary rows, and is paged like the load", async () => {
    const gateway = await Gateway.define(provider, items(2));
    const { delta } = await gateway.init(2);
    await gateway.post([{ ID: 3 }, { ID: 1, NAME: "new" }, { ID: 2, ODQ_CHANGEMODE: "D" }]);
    const { pages, rows } = await gateway.load(delta);
    expect(images(rows)).toEqual(["3 C/1", "1 U/1", "2 D/-1"]);
    expect(pages.map(Object.keys)).toEqual([
      ["results", "__next"],
      ["results", "__delta"],
    ]);
  });

  test("counts rows for the page size, and keeps an update's two images together", async () => {
    const gateway = await Gateway.define(provider, items(3), { deltaProcess: "ABR" });
    const { delta } = await gateway.init(3);
    await gateway.post([...items(3).map((row) => ({ ...row, AMOUNT: "2.00" })), { ID: 4 }]);
    expect((await gateway.load(delta)).pages.map((page) => images(page.results))).toEqual([
      ["1 U/-1", "1 U/1"],
      ["2 U/-1", "2 U/1"],
      ["3 U/-1", "3 U/1", "4 C/1"],
    ]);
  });

  test("keeps the load's $filter and $select, and fills its pages", async () => {
    const gateway = await Gateway.define(provider, items(2));
    const query = "$filter=endswith(NAME,'1')&$select=NAME";
    const token = tokenOf((await gateway.init(undefined, `?${query}`)).delta);
    await gateway.post([...items(40, 3), { ID: 1, NAME: "left" }, { ID: 11, AMOUNT: "5.00" }]);
    const { pages, rows } = await gateway.load(`${gateway.set}?!deltatoken='${token}'`, {
      prefer: "odata.maxpagesize=2",
    });
    expect(pages.map((page) => images(page.results))).toEqual([["11 C/1", "21 C/1"], ["31 C/1", "41 C/1"], ["1 D/-1"]]);
    expect(Object.keys(rows[0])).toEqual(["__metadata", "ID", "NAME", "ODQ_CHANGEMODE", "ODQ_ENTITYCNTR"]);
    expect(await gateway.rows(`${query}&!deltatoken='${token}'`)).toEqual(rows);
    for (const other of ["$filter=ID eq 1", "$select=AMOUNT", "$top=1"]) {
      expect((await gateway.refusal(`${gateway.set}?${other}&!deltatoken='${token}'`)).code).toBe(
        "ODP/invalid-request",
      );
    }
  });

  test("repeats its token while it is empty, however much is reorganized", async () => {
    const gateway = await Gateway.define(provider, items(1));
    const { delta } = await gateway.init(undefined, "?$filter=ID lt 5");
    await gateway.post(items(3, 10));
    expect(await gateway.load(delta)).toMatchObject({ rows: [], delta });
    await provider.reorganize({ recoveryHours: 0 });
    await gateway.post(items(1, 2));
    expect(await gateway.deltaLinks()).toMatchObject([{ DeltaToken: tokenOf(delta) }]);
    expect(ids((await gateway.load(delta)).rows)).toEqual([2]);
  });

  test("from an older token has everything after it, until reorganization", async () => {
    const gateway = await Gateway.define(provider);
    const { delta: oldest } = await gateway.init();
    await gateway.post(items(1));
    const { delta } = await gateway.load(oldest);
    await gateway.post(items(1, 2));
    await gateway.load((await gateway.load(delta)).delta);
    const again = await gateway.load(oldest);
    expect(ids(again.rows)).toEqual([1, 2]);
    await gateway.load(again.delta);
    await provider.reorganize({ recoveryHours: 0 });
    expect(await gateway.refusal(oldest)).toEqual(dead);
    expect((await gateway.deltaLinks()).map((link) => link.DeltaToken)).not.toContain(tokenOf(oldest));
  });

  test("can be repeated in its recovery period, though changes outside the filter were reorganized before it", async () => {
    const gateway = await Gateway.define(provider);
    const { delta: older } = await gateway.init(undefined, "?$filter=ID gt 1");
    await gateway.post(items(1));
    await gateway.load(older);
    await provider.reorganize({ recoveryHours: 0 });
    await gateway.post(items(1, 2));
    await gateway.load((await gateway.load(older)).delta);
    expect((await gateway.deltaLinks())[0].DeltaToken).toBe(tokenOf(older));
    expect(ids((await gateway.load(older)).rows)).toEqual([2]);
  });

  test("can be paged to its end after its token was read anew", async () => {
    const gateway = await Gateway.define(provider);
    const { delta } = await gateway.init(2);
    await gateway.post(items(3));
    const slow = await gateway.json(delta);
    await gateway.post(items(1, 4));
    const fast = await gateway.load(delta);
    const rest = await gateway.load(slow.__next);
    await gateway.post(items(1, 5));
    expect(ids([...slow.results, ...rest.rows, ...(await gateway.load(rest.delta)).rows])).toEqual([1, 2, 3, 4, 5]);
    expect(ids([...fast.rows, ...(await gateway.load(fast.delta)).rows])).toEqual([1, 2, 3, 4, 5]);
    expect((await gateway.json(slow.__next)).results).toEqual(rest.rows);
  });

  test("is right for each of several reads of one token at once", async () => {
    const gateway = await Gateway.define(provider);
    const { delta } = await gateway.init(2, "?$filter=ID ne 2");
    await gateway.post(items(6));
    const loads = await Promise.all(Array.from({ length: 6 }, () => gateway.load(delta)));
    await gateway.post(items(1, 7));
    for (const load of loads)
      expect(ids([...load.rows, ...(await gateway.load(load.delta)).rows])).toEqual([1, 3, 4, 5, 6, 7]);
  });

  test("confirms no page that was left out", async () => {
    const gateway = await Gateway.define(provider, items(5));
    const { __next } = await gateway.json(gateway.set, tracked(2));
    const last = await gateway.json(__next.replace(/_0000000002_0000000002_/, "_0000000003_0000000004_"));
    expect(await gateway.refusal(last.__delta)).toEqual(dead);
    expect(await gateway.deltaLinks()).toEqual([]);
    await gateway.json(__next);
    expect((await gateway.load(last.__delta)).rows).toEqual([]);
  });

  test("answers 012 for a page whose rows were reorganized", async () => {
    const gateway = await Gateway.define(provider, items(3));
    const { pages, delta } = await gateway.init(2);
    await gateway.load(delta);
    await provider.reorganize({ recoveryHours: 0 });
    expect(await gateway.refusal(pages[0].__next)).toEqual(unfetchable);
  });

  test.each(["!deltatoken=''", "!deltatoken=", "!deltatoken='D20270104101500_000007000'", "$skiptoken=5"])(
    "answers 013 for %s, and starts no load",
    async (query) => {
      const gateway = await Gateway.define(provider);
      expect(await gateway.refusal(`${gateway.set}?${query}`, tracked())).toEqual(dead);
      expect(await gateway.subscribed()).toBe(false);
    },
  );

  test("goes on under the set's new name", async () => {
    const gateway = await Gateway.define(provider);
    const { delta } = await gateway.init();
    await provider.define(gateway.name, { fields: itemFields, odata: { entitySet: "FactsOfItems" } });
    await gateway.post(items(1));
    expect(ids((await gateway.load(delta.replace(gateway.set, "FactsOfItems"))).rows)).toEqual([1]);
  });

  test("brings a new field, while a load under way keeps its columns", async () => {
    const gateway = await Gateway.define(provider, items(2));
    const { __next } = await gateway.json(gateway.set, tracked(1));
    await provider.define(gateway.name, { fields: [{ name: "NOTE", type: "STRING" }, ...itemFields] });
    await gateway.post([{ ID: 1, NOTE: "added" }]);
    const { rows, delta } = await gateway.load(__next);
    expect(rows[0]).not.toHaveProperty("NOTE");
    expect((await gateway.load(delta)).rows).toMatchObject([{ ID: 1, NAME: "item 1", NOTE: "added" }]);
  });
});

describe("the companions of a set", () => {
  test("DeltaLinksOf lists a token once its last page is fetched, at least a second after the one before", async () => {
    const gateway = await Gateway.define(provider, items(2));
    expect(await gateway.deltaLinks()).toEqual([]);
    const { __next } = await gateway.json(gateway.set, tracked(1));
    expect(await gateway.deltaLinks()).toEqual([]);
    const deltas = [(await gateway.load(__next)).delta];
    for (const row of items(3, 3)) {
      await gateway.post([row]);
      deltas.push((await gateway.load(deltas.at(-1)!)).delta);
    }
    const feed = await gateway.json(`DeltaLinksOf${gateway.set}`, tracked(1));
    expect(Object.keys(feed)).toEqual(["results"]);
    expect(feed.results.map((link: Json) => [link.DeltaToken, link.IsInitialLoad])).toEqual(
      deltas.map((delta, place) => [tokenOf(delta), place === 0]),
    );
    const times = feed.results.map((link: Json) => Number(/^\/Date\((\d+000)\)\/$/.exec(link.CreatedAt)![1]));
    for (const place of [1, 2, 3]) expect(times[place]).toBeGreaterThan(times[place - 1]);
    expect(feed.results[0].ChangesAfter.__deferred.uri).toBe(
      `${gateway.root}DeltaLinksOf${gateway.set}('${tokenOf(deltas[0]!)}')/ChangesAfter`,
    );
    expect(await gateway.json(feed.results[1].__metadata.uri)).toEqual(feed.results[1]);
    expect((await gateway.json(`DeltaLinksOf${gateway.set}?$filter=IsInitialLoad eq true`)).results).toEqual([
      feed.results[0],
    ]);
    expect((await gateway.refusal(`DeltaLinksOf${gateway.set}?$orderby=CreatedAt`)).status).toBe(400);
  });

  test("TerminateDeltasFor ends the subscription, which SubscribedTo tells", async () => {
    const gateway = await Gateway.define(provider, items(1));
    const terminate = `TerminateDeltasFor${gateway.set}`;
    const { delta } = await gateway.init();
    expect(await gateway.subscribed()).toBe(true);
    expect(await gateway.json(terminate)).toEqual({ [terminate]: { ResultFlag: true } });
    expect([await gateway.subscribed(), await gateway.subscriptions()]).toEqual([false, []]);
    expect(await gateway.refusal(delta)).toEqual(dead);
    expect((await gateway.call(terminate)).body).toContain("<d:ResultFlag>false</d:ResultFlag>");
  });
});
