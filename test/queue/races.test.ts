import { once } from "node:events";
import { get } from "node:http";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { Gateway } from "../odata/gateway.ts";
import { hasConcurrency, lockWaits, queryOnce } from "../support/database.ts";
import { brief, defineOrders, orderFields, orders } from "../support/orders.ts";
import { Api, useProvider } from "../support/provider.ts";

const api = useProvider();
const sql = (statement, values?) => queryOnce(api.database.url, statement, values);
const waitOptions = { timeout: 20_000, interval: 10 };

/** Stops the service at a chosen statement, by holding a lock that the statement needs. */
async function blocking(statement) {
  const client = new pg.Client(api.database.url);
  await client.connect();
  await client.query(`begin; ${statement}`);
  return async () => {
    await client.query("rollback");
    await client.end();
  };
}

const untilWaiting = (count) =>
  vi.waitFor(async () => {
    // A small post first tries a statement that soon gives up waiting.
    const waiting = (await lockWaits(api.database.url)).filter((query) => !query.includes("commit_changes"));
    expect(waiting).toHaveLength(count);
  }, waitOptions);

describe.skipIf(!hasConcurrency)("two instances on one database", () => {
  const other = new Api();
  let instance: Awaited<ReturnType<typeof api.startInstance>>;
  beforeAll(async () => {
    instance = await api.startInstance();
    other.url = instance.url;
  });
  afterAll(() => instance.stop());

  it("give init plus deltas equal to the source, in commit order, while 8 writers race with new subscribers", async () => {
    const name = await defineOrders(api, { deltaProcess: "ABR" });
    await api.post(name, orders(3000));
    let posts = 0;
    const write = async (writer) => {
      for (let step = 1; step <= 40; step++, posts++) {
        const shared = {
          ID: `S${step % 5}`,
          REGION: (step + writer) % 3 ? "EU" : "US",
          AMOUNT: step,
          ODQ_CHANGEMODE: step % 7 ? "" : "D",
        };
        await (writer % 2 ? api : other).post(name, [{ ID: `W${writer}`, REGION: "EU", AMOUNT: step }, shared]);
      }
    };
    const follow = async (reader) => {
      const client = reader % 2 ? api : other;
      const selection = reader % 3 ? [] : [{ field: "REGION", low: "EU" }];
      await vi.waitFor(() => expect(posts).toBeGreaterThanOrEqual(reader * 50), waitOptions);
      const subscription = await client.subscribe(name, { process: `P${reader}`, selection });
      const copy = new Map();
      for (let last = false; !last; ) {
        last = posts === 320 && copy.size > 0;
        for (const { ODQ_CHANGEMODE: mode, ODQ_ENTITYCNTR: sign, ...row } of await client.pull(subscription)) {
          // Each before image must undo exactly what came last, which no lost, doubled or swapped change survives.
          if (sign < 0) expect({ ...row, AMOUNT: (-row.AMOUNT).toFixed(2) }).toEqual(copy.get(row.ID));
          else expect(copy.has(row.ID), `${mode} for ${row.ID}`).toBe(false);
          if (sign < 0) copy.delete(row.ID);
          else copy.set(row.ID, row);
        }
      }
      const state = (await api.state(name)).filter(({ REGION }) => selection.length === 0 || REGION === "EU");
      expect(copy).toEqual(new Map(state.map((row) => [row.ID, row])));
    };
    const reorganize = async () => {
      while (posts < 320) await other.reorganize({ recoveryHours: 0 });
    };
    await Promise.all([...[0, 1, 2, 3, 4, 5, 6, 7].map(write), ...[0, 1, 2, 3, 4, 5].map(follow), reorganize()]);
  });

  it("put a row in the snapshot if its writer saw no subscription yet", async () => {
    const name = await defineOrders(api);
    const release = await blocking("lock table odp.state in share mode");
    const writing = api.post(name, [{ ID: "A" }]);
    await untilWaiting(1);
    const subscribing = other.subscribe(name);
    await untilWaiting(2);
    await release();
    await writing;
    const subscription = await subscribing;
    expect(brief([...(await other.pull(subscription)), ...(await other.pull(subscription))])).toEqual(["C/1 A  0.00"]);
  });

  it("record a row whose writer waited for the lock while the first subscription was made", async () => {
    const name = await defineOrders(api);
    const release = await blocking("lock table odp.subscriptions in share mode");
    const subscribing = other.subscribe(name, { initialData: false });
    await untilWaiting(1);
    const writing = api.post(name, [{ ID: "A" }]);
    await untilWaiting(2);
    await release();
    await writing;
    expect(brief(await other.pull(await subscribing))).toEqual(["C/1 A  0.00"]);
  });

  it("read a post by the definition that holds once it has the lock", async () => {
    const name = await defineOrders(api);
    await api.post(name, []);
    const release = await blocking("lock table odp.requests in share mode");
    const defining = other.ok("PUT", `/v1/datasources/${name}?reset=true`, {
      fields: [orderFields[0], orderFields[2]],
    });
    await untilWaiting(1);
    const writing = api.post(name, [{ ID: "A", AMOUNT: 2 }]);
    await untilWaiting(2);
    await release();
    await Promise.all([defining, writing]);
    expect(await api.state(name)).toEqual([{ ID: "A", AMOUNT: "2.00" }]);
  });

  it.each(["before", "after"])("finish a fill and each kind of load if a field is added just %s", async (when) => {
    const source = { kind: "push", initFrom: "setup" };
    const name = await defineOrders(api, { source });
    await api.post(name, orders(2));
    const fields = [...orderFields];
    const subscription = await api.subscribe(name);
    const calls = [
      async () => (await api.ok("PUT", `/v1/datasources/${name}/setup-table`)).rows,
      async () => (await api.open(subscription)).rows,
      async () => (await api.ok("POST", `/v1/datasources/${name}/requests`)).rows,
      async () => (await new Gateway(api, name).init()).rows.filter((row) => fields.at(-1)!.name in row).length,
    ];
    for (const call of calls) {
      fields.push({ name: `NEW${fields.length}`, type: "CHAR", length: 1 });
      const define = () => other.define(name, { fields, source });
      const release = await blocking("select from odp.queues for update");
      const first = when === "before" ? define() : call();
      await untilWaiting(1);
      const second = when === "before" ? call() : define();
      await untilWaiting(2);
      await release();
      expect(await Promise.all([first, second])).toContain(2);
    }
  });

  it("do not delete what a rewind in flight goes back to", async () => {
    const name = await defineOrders(api);
    const subscription = await api.subscribe(name, { initialData: false });
    await api.post(name, orders(2));
    const request = await api.open(subscription);
    await api.pull(subscription);
    const release = await blocking(`select from odp.subscriptions where id = ${subscription.id} for update`);
    const rewinding = api.ok("POST", `${subscription.links.self}/rewind`, { request: request.id });
    await untilWaiting(1);
    const reorganizing = other.reorganize({ recoveryHours: 0 });
    await untilWaiting(2);
    await release();
    await Promise.all([rewinding, reorganizing]);
    expect(await api.pull(subscription)).toHaveLength(2);
  });

  it("let writers and progress reports pass a running snapshot, which sees none of them", async () => {
    const name = await defineOrders(api);
    await api.post(name, orders(1500));
    const subscription = await api.subscribe(name);
    const [{ id, request }] = await sql(
      "select id, odp.next_request_id() + 1 as request from odp.datasources where name = $1",
      [name],
    );
    const release = await blocking(`insert into odp.units values (${id}, ${request}, 1500, 0, 0, 0, 0, 0, 0, '')`);
    const opening = api.open(subscription);
    await untilWaiting(1);
    await other.post(name, [{ ID: "001499", AMOUNT: 7 }]);
    await vi.waitFor(async () => {
      expect((await other.get(`/v1/requests?subscription=${subscription.id}`)).items).toMatchObject([
        { progress: { rows: 1000 } },
      ]);
    }, waitOptions);
    await release();
    await opening;
    expect(await other.pull(subscription)).toMatchObject(orders(1500));
    expect(brief(await other.pull(subscription))).toEqual(["U/1 001499  7.00"]);
  });

  it("open one request when both are asked at once", async () => {
    const name = await defineOrders(api);
    await api.post(name, orders(10));
    const subscription = await api.subscribe(name);
    const answers = await Promise.all(
      [api, other, api, other].map((client) => client.call("POST", subscription.links.requests)),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 200, 201]);
    expect(new Set(answers.map(({ body }) => body.id)).size).toBe(1);
  });

  it("wake a long poll on one by a post to the other", async () => {
    const name = await defineOrders(api);
    const waiting = other.open(await api.subscribe(name, { initialData: false }), { wait: 50 });
    await vi.waitFor(
      async () => expect(await sql("select from pg_stat_activity where query like 'listen%'")).not.toEqual([]),
      waitOptions,
    );
    await api.post(name, orders(1));
    expect(await waiting).toMatchObject({ rows: 1 });
  });

  it("open a new request in place of one whose instance died", async () => {
    const name = await defineOrders(api);
    await api.post(name, orders(2));
    const subscription = await api.subscribe(name);
    const dead = await api.open(subscription);
    await sql("update odp.requests set status = 'running', heartbeat_at = now() - interval '1 minute' where id = $1", [
      dead.id,
    ]);
    expect(await other.pull(subscription)).toHaveLength(2);
    expect(await other.get(dead.links.self)).toMatchObject({ status: "failed" });
  });

  it("commit that a package was fetched before its closing bytes are sent", async () => {
    const name = await defineOrders(api);
    await api.post(name, orders(2));
    const request = await api.open(await api.subscribe(name));
    const release = await blocking(`select from odp.requests where id = ${request.id} for update`);
    const [response] = await once(get(api.url + request.links.firstPackage), "response");
    let text = "";
    response.on("data", (piece) => (text += piece));
    await untilWaiting(1);
    await vi.waitFor(() => expect(text).toContain("000001"), waitOptions);
    expect(text).not.toContain("]");
    await Promise.all([release(), once(response, "end")]);
    expect(await other.confirm(request)).toMatchObject({ status: "confirmed" });
  });
});

describe("a cut response", () => {
  async function largeDelta() {
    const name = await defineOrders(api, { fields: [orderFields[0], { name: "TEXT", type: "STRING" }] });
    const subscription = await api.subscribe(name, { initialData: false });
    await api.post(
      name,
      orders(60).map(({ ID }) => ({ ID, TEXT: "x".repeat(500_000) })),
    );
    return api.open(subscription);
  }

  it.each(["identity", "gzip"])("never looks complete (%s), and does not count as fetched", async (encoding) => {
    const request = await largeDelta();
    await sql("delete from odp.units where end_position between 55 and 57");
    const response = await fetch(`${api.url}${request.links.rows}?format=ndjson`, {
      headers: { "accept-encoding": encoding },
    });
    expect(response.status).toBe(200);
    await expect(response.text()).rejects.toThrow();
    expect((await api.call("POST", request.links.confirm)).body.code).toBe("not-fetched");
  });

  it("does not count as fetched when the reader hangs up", async () => {
    const request = await largeDelta();
    const [response] = await once(get(api.url + request.links.rows), "response");
    response.destroy();
    await api.restart();
    expect((await api.call("POST", request.links.confirm)).body.code).toBe("not-fetched");
  });
});
