import pg from "pg";
import { describe, expect, it, onTestFinished } from "vitest";
import { hasConcurrency, onCitus } from "../support/database.ts";
import { brief, defineOrders, orders } from "../support/orders.ts";
import { type Json, useProvider } from "../support/provider.ts";

const api = useProvider({ adminPassword: "secret" });
api.headers = api.as("admin", "secret").headers;

const open = (subscriptions: Json[], options = {}) =>
  api.call("POST", "/v1/composite-requests", { subscriptions: subscriptions.map(({ id }) => id), ...options });
const fetchAll = (composite: Json): Promise<Json[][]> => Promise.all(composite.requests.map(api.fetch));

async function pair(definition = {}, subscription = {}) {
  const names = [await defineOrders(api, definition), await defineOrders(api, definition)] as const;
  const subscriptions = [await api.subscribe(names[0], subscription), await api.subscribe(names[1], subscription)];
  const post = (left: object[], right: object[], headers = {}) =>
    api.call("POST", "/v1/changes", { [names[0]]: left, [names[1]]: right }, headers);
  return { names, subscriptions, post };
}

describe("a post to several DataSources", () => {
  it("is one commit, and is applied once under its key", async () => {
    const { names, post } = await pair();
    const first = await post(orders(2), orders(1), { "idempotency-key": "k" });
    const { tsn } = first.body[names[0]];
    expect(first.body).toMatchObject({ [names[0]]: { created: 2 }, [names[1]]: { created: 1, tsn } });
    expect((await post(orders(2), orders(1), { "idempotency-key": "k" })).body).toEqual(first.body);
    expect((await post(orders(2), orders(3), { "idempotency-key": "k" })).body.code).toBe("idempotency-conflict");
  });

  it("stores nothing if one row is bad, and names its DataSource", async () => {
    const { names, post } = await pair();
    const { body } = await post(orders(2), [{ ID: "A" }, { ID: "B", AMOUNT: "x" }]);
    expect(body).toMatchObject({ code: "invalid-rows", datasource: names[1], errors: [{ row: 2, field: "AMOUNT" }] });
    expect(body.detail).toContain(names[1]);
    expect(await api.state(names[0])).toEqual([]);
  });

  it("lets the postings of a DataSource with queued update wait", async () => {
    const [direct, queued] = [
      await defineOrders(api),
      await defineOrders(api, { source: { kind: "push", update: "queued" } }),
    ];
    const answer = await api.call("POST", "/v1/changes", { [direct.toLowerCase()]: orders(1), [queued]: orders(2) });
    expect(answer).toMatchObject({ status: 202, body: { [direct]: { created: 1 }, [queued]: { queued: 2 } } });
  });

  it("needs the right to each DataSource", async () => {
    const { names } = await pair();
    await api.ok("PUT", "/v1/users/limited", { password: "long enough", roles: ["producer"], datasources: [names[0]] });
    const answer = await api
      .as("limited", "long enough")
      .call("POST", "/v1/changes", { [names[0]]: orders(1), [names[1]]: [] });
    expect([answer.status, await api.state(names[0])]).toEqual([403, []]);
  });

  it.each([
    "",
    "[]",
    "{}",
    '{"Z1":{}}',
    '{"Z1":[{"ID":"A"}',
    '{"Z1":[],}',
    '{"Z1":[]} x',
    '{"Z1":[],"z1":[]}',
    '{"Z1":[{},]}',
  ])("refuses the body %j", async (body) => {
    const name = await defineOrders(api);
    const given = body.replace("Z1", name).replace("z1", name.toLowerCase());
    expect((await api.call("POST", "/v1/changes", given)).status).toBe(400);
  });
});

describe("an Idempotency-Key", () => {
  it("covers the options that say how to read the body", async () => {
    const name = await defineOrders(api, { fields: [{ name: "DAY", type: "DATS", key: true }] });
    const headers = { "content-type": "text/csv", "idempotency-key": "k" };
    const post = async (query: string) =>
      (await api.call("POST", `/v1/datasources/${name}/changes?${query}`, "DAY\n01/02/2027\n", headers)).status;
    expect(await post("dateFormat=DD/MM/YYYY&headerRows=1")).toBe(200);
    expect(await post("snapshot=false&headerRows=1&dateFormat=DD/MM/YYYY")).toBe(200);
    expect(await post("dateFormat=MM/DD/YYYY&headerRows=1")).toBe(422);
    expect(await post("dateFormat=DD/MM/YYYY&headerRows=1&snapshot")).toBe(422);
  });
});

describe("a composite request", () => {
  it("comes again until all its members are fetched and it is confirmed", async () => {
    const { subscriptions, post } = await pair();
    await post(orders(1), []);
    const { status, body: composite } = await open(subscriptions);
    expect([status, composite.status, composite.rows]).toEqual([201, "ready", 1]);
    expect(composite.requests).toMatchObject(
      subscriptions.map(({ id }) => ({ subscription: id, mode: "init", status: "ready" })),
    );
    expect(await open(subscriptions.toReversed())).toMatchObject({ status: 200, body: { id: composite.id } });
    expect((await api.call("POST", composite.links.confirm)).body.code).toBe("not-fetched");

    await fetchAll(composite);
    const refusal = { status: 409, body: { compositeRequest: composite.id } };
    expect(await api.call("POST", composite.requests[0].links.confirm)).toMatchObject(refusal);
    expect(await api.call("POST", subscriptions[0].links.requests)).toMatchObject(refusal);
    expect(await open([subscriptions[1]])).toMatchObject(refusal);
    expect(await api.confirm(composite)).toMatchObject({ status: "confirmed", alreadyConfirmed: false });
    expect(await api.confirm(composite)).toMatchObject({ alreadyConfirmed: true });
    expect((await open(subscriptions)).body).toMatchObject({ status: "confirmed", rows: 0, requests: { length: 2 } });
  });

  it.each(["cancel", "cancel a member", "rewind a member"])("is cancelled whole by %s", async (way) => {
    const { subscriptions, post } = await pair({}, { initialData: false });
    await post(orders(1), orders(2));
    const { body: composite } = await open(subscriptions);
    const [member] = composite.requests;
    if (way === "rewind a member")
      await api.ok("POST", `${subscriptions[0].links.self}/rewind`, { request: member.id });
    else await api.ok("POST", (way === "cancel" ? composite : member).links.cancel);
    expect((await api.get(composite.links.self)).requests).toMatchObject([
      { status: "cancelled" },
      { status: "cancelled" },
    ]);
    expect((await api.call("POST", composite.links.confirm)).status).toBe(409);
    expect((await open(subscriptions)).body.rows).toBe(3);
  });

  it("waits for a change within any member's selection, and can leave out those without changes", async () => {
    const { names, subscriptions } = await pair(
      {},
      { initialData: false, selection: [{ field: "REGION", low: "EU" }] },
    );
    const waiting = open(subscriptions, { wait: 60, omitEmpty: true });
    await api.post(names[1], [{ ID: "A", REGION: "US" }]);
    await api.post(names[1], [{ ID: "B", REGION: "EU" }]);
    expect((await fetchAll((await waiting).body)).map(brief)).toEqual([["C/1 B EU 0.00"]]);
  });

  it("keeps other holders away until its lease is given up", async () => {
    const { subscriptions, post } = await pair();
    await post(orders(1), orders(1));
    const { body: composite } = await open(subscriptions, { holder: "one" });
    expect((await open(subscriptions, { holder: "two" })).body).toMatchObject({ code: "lease-held", holder: "one" });
    await api.ok("POST", `${composite.links.self}/renew`, { holder: "one", leaseSeconds: 0 });
    expect((await open(subscriptions, { holder: "two" })).body).toMatchObject({ id: composite.id, holder: "two" });
    expect((await api.call("POST", `${composite.links.self}/renew`, { holder: "one" })).body.code).toBe("lease-held");
  });

  it("is hidden from other subscribers", async () => {
    const { subscriptions } = await pair();
    const { body: composite } = await open(subscriptions);
    await api.ok("PUT", "/v1/users/other", { password: "long enough", roles: ["subscriber"] });
    const other = api.as("other", "long enough");
    expect((await other.call("GET", composite.links.self)).status).toBe(404);
    expect((await other.call("POST", "/v1/composite-requests", { subscriptions: [subscriptions[0].id] })).status).toBe(
      404,
    );
  });

  it("shows setup tables that were filled at different times at one cut", async () => {
    const { names, subscriptions, post } = await pair({ source: { kind: "push", initFrom: "setup" } });
    await api.ok("PUT", `/v1/datasources/${names[0]}/setup-table`);
    expect((await open(subscriptions)).body).toMatchObject({
      code: "setup-table-empty",
      subscription: subscriptions[1].id,
    });
    await post(orders(1), orders(1));
    await api.ok("PUT", `/v1/datasources/${names[1]}/setup-table`);
    expect((await open(subscriptions)).body.requests).toMatchObject([{ rows: 1 }, { rows: 1 }]);
  });

  it("asks pulled sources before the cut, and names the one that fails", async () => {
    const file = `${await defineOrders(api)}.csv`;
    const upload = (text: string) =>
      api.ok("PUT", `/v1/files/${file}`, text, { "content-type": "application/octet-stream" });
    await upload("ID,REGION,AMOUNT\nA,EU,1\n");
    const names = [
      await defineOrders(api),
      await defineOrders(api, { source: { kind: "file", file, snapshot: true } }),
    ];
    const subscriptions = [await api.subscribe(names[0]!), await api.subscribe(names[1]!)];
    const { body: init } = await open(subscriptions);
    expect((await fetchAll(init)).map(brief)).toEqual([[], ["C/1 A EU 1.00"]]);
    await api.confirm(init);

    await api.ok("DELETE", `/v1/files/${file}`);
    const { body: failed } = await open(subscriptions);
    expect(failed).toMatchObject({
      status: "failed",
      error: { subscription: subscriptions[1].id },
      requests: [{ status: "cancelled" }, { status: "failed" }],
    });
    await upload("ID,REGION,AMOUNT\nA,EU,2\n");
    expect((await fetchAll((await open(subscriptions, { omitEmpty: true })).body)).map(brief)).toEqual([
      ["U/1 A EU 2.00"],
    ]);
  });

  it.skipIf(!hasConcurrency || onCitus)(
    "rolls an init back to the cut if its snapshot is taken after a later post",
    async () => {
      // There are more members than snapshots are taken at once, so the last ones wait until the first are let through.
      const names = await Promise.all(Array.from({ length: 6 }, () => defineOrders(api)));
      const selection = [{ field: "REGION", low: "EU" }];
      const subscriptions = await Promise.all(
        names.map((name, at) => api.subscribe(name, at % 2 ? { selection } : {})),
      );
      const postToAll = (rows: object[]) =>
        api.ok("POST", "/v1/changes", Object.fromEntries(names.map((name) => [name, rows])));
      await postToAll(["A", "B", "C"].map((ID) => ({ ID, REGION: "EU" })));

      const gate = new pg.Client(api.database.url);
      await gate.connect();
      onTestFinished(() => gate.query("drop function wait_at_gate cascade").then(() => gate.end()));
      await gate.query(`
      create function wait_at_gate() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock_shared(1); return new; end';
      create trigger gate before insert on odp.units for each row when (new.snapshot_id > 0) execute function wait_at_gate();
      select pg_advisory_lock(1)`);
      const opening = open(subscriptions);
      await expect
        .poll(async () => (await api.get("/v1/requests?status=running")).items.length, { timeout: 60_000 })
        .toBe(6);
      await postToAll([
        { ID: "A", REGION: "US" },
        { ID: "B", ODQ_CHANGEMODE: "D" },
        { ID: "C", AMOUNT: 1 },
        { ID: "D", REGION: "EU" },
      ]);
      await gate.query("select pg_advisory_unlock(1)");

      const composite = await api.get(`${(await opening).body.links.self}?wait=60`);
      for (const rows of await fetchAll(composite))
        expect(brief(rows).sort()).toEqual(["C/1 A EU 0.00", "C/1 B EU 0.00", "C/1 C EU 0.00"]);
      await api.confirm(composite);
      expect((await open(subscriptions)).body.rows).toBe(6 * 4);
    },
  );

  it("holds every transaction whole, in inits and deltas alike, while writers go on", async () => {
    const { names, post } = await pair();
    await post(orders(100), orders(100));
    let writing = true;
    const writers = [0, 1].map(async (writer) => {
      for (let round = 1; writing; round++) {
        const ID = `W${writer}-${round % 5}`;
        const rows = [
          round % 3 === 0 ? { ID, ODQ_CHANGEMODE: "D" } : { ID, AMOUNT: round },
          { ID: "000007", AMOUNT: round },
        ];
        expect((await post(rows, rows)).status).toBe(200);
      }
    });
    for (let reader = 0; reader < 2; reader++) {
      const subscriptions = await Promise.all(names.map((name) => api.subscribe(name, { subscriber: `R${reader}` })));
      const targets = [new Map(), new Map()];
      const load = (rows: Json[], target: Map<string, string>) => {
        for (const { ID, AMOUNT, ODQ_CHANGEMODE: mode } of rows) {
          expect(target.has(ID) === (mode !== "C") || mode + ID).toBe(true);
          if (mode === "D") target.delete(ID);
          else target.set(ID, AMOUNT);
        }
      };
      // Every other reader has one init already, so that its first composite request holds a delta and an init.
      if (reader % 2) load(await api.pull(subscriptions[0]), targets[0]!);
      for (let round = 0; round < 2; round++) {
        const { body: composite } = await open(subscriptions);
        for (const [index, rows] of (await fetchAll(composite)).entries()) load(rows, targets[index]!);
        await api.confirm(composite);
        expect([...targets[0]!].sort().join()).toBe([...targets[1]!].sort().join());
      }
    }
    writing = false;
    await Promise.all(writers);
  });
});
