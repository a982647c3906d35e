import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hasConcurrency, queryOnce } from "../support/database.ts";
import { builtCommand } from "../support/paths.ts";
import { startNode } from "../support/processes.ts";
import { Api, freshName, type Json } from "../support/provider.ts";
import { changes, useSources } from "./source-database.ts";

const { api, sql, module, folder, full, query } = useSources();
const preview = (name: string, body?: object) => api.call("POST", `/v1/datasources/${name}/preview`, body);
const messages = ({ log }: Json) => log.map(({ message }: Json) => message);

/** A file through which a test and a module signal to each other. */
function flag() {
  const path = join(folder, `${freshName()}.txt`);
  const quoted = JSON.stringify(path);
  return {
    raise: () => writeFileSync(path, ""),
    count: () => (existsSync(path) ? readFileSync(path).length : 0),
    counted: `fs.appendFileSync(${quoted}, "x");`,
    awaited: `while (!fs.existsSync(${quoted})) await new Promise((resolve) => setTimeout(resolve, 5));`,
  };
}

test("a module is called once with selection, fields and package size, and the selection is enforced after it", async () => {
  const name = await module(`
    const { selection, fields, packageSize } = call;
    call.log.info(JSON.stringify({ selection, fields, packageSize }));
    yield [{ id: 1 }, { id: 2 }]; yield []; yield [{ ID: 3n, NOTE: true }, { ID: 4 }];`);
  const selection = [
    { field: "id", option: "BT", low: 2, high: { variable: "last" } },
    { field: "ID", sign: "E", low: 2 },
  ];
  const request = await api.ok("POST", `/v1/datasources/${name}/requests`, {
    selection,
    variables: { last: 3 },
    fields: [],
    packageSize: 7,
  });
  expect(changes(await api.fetch(request))).toBe("3");
  expect(messages(request).map(JSON.parse)).toEqual([
    {
      selection: [
        { field: "ID", sign: "I", option: "BT", low: "2", high: "3" },
        { field: "ID", sign: "E", option: "EQ", low: "2" },
      ],
      fields: ["ID"],
      packageSize: 7,
    },
  ]);
});

test("a module reads its connection, and cannot write to it", async () => {
  await sql("create table notes (id int, note text); insert into notes values (1, 'it''s'), (2, 'b'), (3, 'it''s')");
  const name = await module(
    `const { connection, log } = call;
    const where = await connection.where({ note: "n.note" });
    log.info(JSON.stringify(await connection.query("select count(*) from notes n where id > $1 and " + where, [0])));
    yield* connection.packages("select * from notes n where " + where);
    await connection.query("delete from notes").catch(() => log.warning("refused"));`,
    { source: { connection: "erp" } },
  );
  const { body } = await preview(name, { selection: [{ field: "NOTE", low: "it's" }], packageSize: 1 });
  expect(body).toMatchObject({ rows: [{ ID: 1 }, { ID: 3 }], calls: [{ rows: 1 }, { rows: 1 }], complete: true });
  expect(messages(body)).toEqual(['[{"count":"2"}]', "refused"]);
});

test("a field delta passes its pointer down as a selection", async () => {
  const delta = { method: "field", field: "ID", lateCommitSeconds: 0 };
  const name = await module(
    "yield call.selection.length === 0 ? [{ ID: 5 }] : [{ ID: 1 }, { ID: +call.selection[0].low + 1 }];",
    { source: { delta } },
  );
  const subscription = await api.subscribe(name);
  expect([changes(await api.pull(subscription)), changes(await api.pull(subscription))]).toEqual(["C5", "C6"]);
});

test.each([
  ["throws", 'throw new Error("no luck")', /no luck \(Z\d+\.mjs, line 3\)/],
  ["throws in a timer", 'setTimeout(() => { throw new Error("stray"); }); await new Promise(() => {})', /stray/],
  ["waits for ever", "await new Promise(() => {})", /gave no package/],
  ["loops for ever", "for (;;);", /gave no package/],
  ["exits", "process.exit(0)", /before it had finished/],
  ["yields a bare row", "yield { ID: 2 }", /arrays of rows/],
  ["misspells a field", "yield [{ ID: 2, NOET: 'x' }]", /NOET: is not a field/],
])("a module that %s fails the request with its log, and nothing moves", async (_, fault, cause) => {
  const name = await module(`call.log.info("so far"); yield [{ ID: 1 }]; ${fault}`, {
    source: { timeoutSeconds: /package/.test(cause.source) ? 0.3 : 60 },
  });
  const subscription = await api.subscribe(name);
  const request = await api.open(subscription);
  expect([request.status, request.error.detail, messages(request)[0]]).toEqual([
    "failed",
    expect.stringMatching(cause),
    "so far",
  ]);
  expect(await api.get(subscription.links.self)).toMatchObject({ status: "new", pointer: 0, pendingRows: 0 });
});

test("a module that is missing or broken is refused with the definition", async () => {
  writeFileSync(join(folder, "broken.mjs"), "export default {");
  writeFileSync(join(folder, "empty.mjs"), "export default 1");
  const causes = {
    absent: "no extractor module",
    "../broken": "file name",
    broken: "Unexpected end",
    empty: "default export",
  };
  for (const [name, cause] of Object.entries(causes)) {
    const { status, body } = await api.call("PUT", "/v1/datasources/ZBAD", { source: { kind: "function", name } });
    expect([status, body.detail]).toEqual([400, expect.stringContaining(cause)]);
  }
});

test("the checker makes the calls asked for, ends the module, and leaves no trace", async () => {
  const name = await module(`
    let id = 0;
    try { for (;;) yield Array.from({ length: call.packageSize }, () => ({ ID: ++id })); }
    finally { call.log.info("aborted: " + call.signal.aborted); }`);
  const { body } = await preview(name, { packageSize: 2, calls: 3 });
  expect(body).toMatchObject({
    complete: false,
    errors: [],
    calls: Array(3).fill({ rows: 2, milliseconds: expect.any(Number) }),
  });
  expect([body.rows.length, messages(body)]).toEqual([6, ["aborted: true"]]);
  expect(await api.get(`/v1/queues/${name}`)).toMatchObject({ rows: 0, requests: 0 });
  expect((await preview(await module('call.log.info("so far"); throw 1'))).body).toMatchObject({
    status: 502,
    log: [{ message: "so far" }, {}],
  });
});

test("a package of any size arrives whole", async () => {
  const name = await module("yield Array.from({ length: 4500 }, (_, ID) => ({ ID }));");
  expect(await full(name)).toHaveLength(4500);
  expect(await query(name, { aggregates: [{ function: "SUM", field: "ID" }] })).toEqual([
    { SUM_ID: (4499 * 4500) / 2 },
  ]);
});

describe("the extraction lease", () => {
  const running = async (name: string) =>
    (await api.get(`/v1/requests?datasource=${name}&status=running`)).items.length;
  // Spares the test the seconds after which a holder counts as dead.
  const expire = () =>
    queryOnce(
      api.database.url,
      "update odp.extractions set heartbeat_at = '2000-01-01' where heartbeat_at is not null",
    );

  test("two subscribers asking at once cause one extraction", async () => {
    const [runs, go] = [flag(), flag()];
    const name = await module(`${runs.counted} ${go.awaited} yield [{ ID: 1 }];`);
    const subscriptions = [await api.subscribe(name), await api.subscribe(name, { process: "OTHER" })];
    const pulls = Promise.all(subscriptions.map((subscription) => api.pull(subscription)));
    await expect.poll(async () => [await running(name), runs.count()], { timeout: 10_000 }).toEqual([2, 1]);
    go.raise();
    expect([(await pulls).map(changes), runs.count()]).toEqual([["C1", "C1"], 1]);
  });

  test("an extraction that stalled and was taken over cannot apply its old rows last", async () => {
    const [runs, go] = [flag(), flag()];
    const name = await module(`
      const first = !fs.existsSync(new URL("begun", import.meta.url));
      fs.writeFileSync(new URL("begun", import.meta.url), ""); ${runs.counted}
      if (first) ${go.awaited}
      yield [{ ID: 1, NOTE: first ? "old" : "new" }];`);
    const [stalling, other] = [await api.subscribe(name), await api.subscribe(name, { process: "OTHER" })];
    const stalled = api.open(stalling);
    await expect.poll(runs.count, { timeout: 10_000 }).toBe(1);
    const pulled = api.pull(other);
    await expect
      .poll(() => runs.count() > 1 || expire().then(() => false), { timeout: 10_000, interval: 200 })
      .toBe(true);
    expect(await pulled).toMatchObject([{ NOTE: "new" }]);
    go.raise();
    expect((await stalled).error.detail).toContain("taken over");
    expect((await api.get(other.links.self)).pendingRows).toBe(0);
  });

  test.runIf(hasConcurrency)(
    "killing the service while it writes an extraction loses and doubles nothing",
    async () => {
      const options = ["--port", "0", "--json", "--extractors", folder];
      const victim = startNode([builtCommand, "serve", ...options], { env: { DATABASE_URL: api.database.url } });
      const name = await module("yield Array.from({ length: 5000 }, (_, ID) => ({ ID }));", {
        source: { delta: { method: "field", field: "ID" } },
        fields: [{ name: "ID", type: "INT4" }],
      });
      const subscription = await api.subscribe(name);
      const { url } = JSON.parse((await victim.printed(/.*\n/))[0]);
      // The cursor is the transaction's last write, so the rows are written but not committed when this holds it up.
      await queryOnce(
        api.database.url,
        `create function hold_up() returns trigger language plpgsql as 'begin perform pg_sleep(60); return new; end';
       create trigger hold_up before update of cursor on odp.extractions for each row execute function hold_up()`,
      );
      new Api(url).open(subscription).catch(() => {});
      const heldUp = "from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()";
      await expect.poll(() => queryOnce(api.database.url, `select ${heldUp}`), { timeout: 20_000 }).toHaveLength(1);
      victim.child.kill("SIGKILL");
      await victim.ended;
      await queryOnce(api.database.url, `select pg_cancel_backend(pid) ${heldUp}; drop function hold_up cascade`);
      await queryOnce(api.database.url, "update odp.requests set heartbeat_at = '2000-01-01' where status = 'running'");
      await expire();

      const ids = [...(await api.pull(subscription)), ...(await api.pull(subscription))].map(({ ID }) => ID);
      expect(ids).toEqual(Array.from({ length: 5000 }, (_, id) => id));
    },
  );
});
