import { randomBytes } from "node:crypto";
import { afterAll, describe, expect, test } from "vitest";
import { hasConcurrency, onCitus, queryOnce } from "../support/database.ts";
import { Api } from "../support/provider.ts";
import { changes, useSources } from "./source-database.ts";

const reader = `reader_${randomBytes(4).toString("hex")}`;
const asReader = (url: string) => url.replace(/\/\/[^@]*@/, `//${reader}:secret@`);
const { api, sql, table, full, query, begin, url } = useSources(async (url) => {
  await queryOnce(
    url,
    `create role ${reader} login password 'secret'; alter default privileges grant select on tables to ${reader}`,
  );
  return { source: [`reader=${asReader(url)}`, "down=postgresql://me:hunter2@%2Fno-such-folder/erp"] };
});
afterAll(() => sql(`drop owned by ${reader}; drop role ${reader}`));

const put = (source: object, rest = {}, name = "ZPUT", to: Api = api) =>
  to.call("PUT", `/v1/datasources/${name}`, { source: { kind: "table", connection: "erp", ...source }, ...rest });
const id = { name: "ID", type: "INT4", key: true };

describe("fields", () => {
  test("are proposed from the database, and every value arrives exactly", async () => {
    const name = await table(
      `id bigint primary key, "Größe in m" numeric(31, 4), open numeric, code char(4), note text, day date, at time(0), stamp timestamptz,
       local timestamp(0), flag boolean, ratio real, bytes bytea, uid uuid, doc jsonb`,
      String.raw`values (9007199254740993, 123456789012345678901234567.8901, 0.125, 'ab', E'a\tb\\t "c"\n😀', '0001-01-01', '23:59:59',
        '2027-01-04 10:15:00.123456+01', '2027-01-04 10:15:00', true, 0.1, '\x00ff', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": "\t"}'),
        (0, null, null, null, null, null, null, null, null, null, null, null, null, null)`,
    );
    const { fields } = await api.get(`/v1/datasources/${name}`);
    expect(fields.slice(0, 2)).toMatchObject([
      { name: "ID", type: "INT8", key: true },
      { name: "GROSSE_IN_M", type: "NUMERIC", length: 31, decimals: 4, nullable: true, column: "Größe in m" },
    ]);
    expect((await api.state(name)).map(Object.values)).toEqual([
      [
        ...["9007199254740993", "123456789012345678901234567.8901", "0.125", "ab", 'a\tb\\t "c"\n😀', "0001-01-01"],
        ...["23:59:59", "2027-01-04T09:15:00.123456Z", "2027-01-04T10:15:00", true, 0.1, "00FF"],
        ...["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", '{"a": "\\t"}'],
      ],
      ["0", ...Array(13).fill(null)],
    ]);
  });

  test("a value that does not fit fails the request and names the row's key", async () => {
    const fields = [id, { name: "AMOUNT", type: "DEC", length: 5, decimals: 1 }, { name: "STAMP", type: "TIMESTAMPL" }];
    const name = await table("id int, amount numeric, stamp timestamptz", "values (7, 1.25, 'infinity')", { fields });
    const { status, error } = await api.open(await api.subscribe(name));
    expect(status).toBe("failed");
    expect(error.errors).toMatchObject([
      { field: "AMOUNT", message: expect.stringContaining("(key 7)") },
      { value: "infinity" },
    ]);
  });

  test("a row may have the initial key", async () => {
    const name = await table("id varchar(4) primary key, note text", "values ('', 'not assigned'), ('A', 'a')");
    const subscription = await api.subscribe(name);
    expect(changes(await api.pull(subscription))).toBe("C CA");
    await sql(`delete from ${name} where id = ''`);
    expect(changes(await api.pull(subscription))).toBe("D");
  });

  test("two rows that come to the same key fail every kind of read", async () => {
    const fields = [{ name: "ID", type: "CHAR", length: 4, key: true, conversion: "ALPHA" }];
    const name = await table("id text primary key", "values ('1'), ('2'), ('01')", { fields });
    const repeat = { row: 3, value: "0001", message: expect.stringContaining("repeats the key of row 1") };
    expect((await api.open(await api.subscribe(name))).error.errors).toMatchObject([repeat]);
    expect((await api.ok("POST", `/v1/datasources/${name}/requests`)).error.errors).toMatchObject([repeat]);
    expect((await api.ok("POST", `/v1/datasources/${name}/preview`)).errors).toMatchObject([repeat]);
  });
});

describe("definitions", () => {
  test.each([
    [{ table: "missing" }, {}, "no table or view missing"],
    [{ table: "plain; drop table plain" }, {}, "no table or view"],
    [{ table: "pg_stats" }, {}, "system schema"],
    [{ table: "plain", connection: "postgresql://me:hunter2@host/db" }, {}, "erp, reader, down"],
    [{ table: "plain" }, { fields: [id, { name: "NOET", type: "STRING" }] }, "no column for the field NOET"],
    [{ table: "plain", delta: { method: "trigger" } }, {}, "needs a key"],
    [{ table: "plain", delta: { method: "field", field: "note" } }, {}, "must be a time stamp"],
    [{ table: "plain_view", delta: { method: "trigger" } }, { fields: [id] }, "cannot have triggers"],
    [{ table: "plain", query: "select 1" }, {}, 'either "table" or "query"'],
  ])("%j is refused", async (source, rest, cause) => {
    await sql(
      "create table if not exists plain (id int, note text); create or replace view plain_view as select * from plain",
    );
    const { status, body } = await put(source, rest);
    expect([status, body.detail]).toEqual([400, expect.stringContaining(cause)]);
    expect(JSON.stringify(body)).not.toContain("hunter2");
  });

  test("without a key there are full requests only", async () => {
    const name = await table("id int", "values (1), (1)");
    expect(await full(name)).toHaveLength(2);
    expect((await api.call("POST", "/v1/subscriptions", { datasource: name, subscriber: "BW" })).body.detail).toContain(
      "no key",
    );
  });

  test("a pulled source takes no posts", async () => {
    const name = await table("id int primary key");
    expect((await api.call("POST", `/v1/datasources/${name}/changes`, [{ ID: 1 }])).body.code).toBe(
      "wrong-source-kind",
    );
  });

  test("after a change of table or fields, subscribers get what differs", async () => {
    const name = await table("id int primary key, note text", "values (1, ''), (2, 'b'), (3, 'c')", { fields: [id] });
    const subscription = await api.subscribe(name);
    await api.pull(subscription);
    await sql(`create view ${name}_v as select * from ${name} where id < 3`);
    await put({ table: `${name}_v` }, { fields: [id, { name: "NOTE", type: "STRING" }] }, name);
    expect(changes(await api.pull(subscription))).toBe("U2 D3");
  });

  test("connections say whether they answer, and never show a password", async () => {
    const { items } = await api.get("/v1/connections");
    expect(items).toMatchObject([{ name: "erp", answers: true }, { answers: true }, { name: "down", answers: false }]);
    const { status, body } = await put({ connection: "down", table: "plain" });
    expect([status, body.code]).toEqual([502, "extraction-failed"]);
    expect(JSON.stringify([items, body])).not.toContain("hunter2");
  });
});

describe.runIf(hasConcurrency)("what a source may reach", () => {
  test("a query runs under a role without special rights, and only reads", async () => {
    await sql(`create table items (id int, qty int); insert into items values (1, 2), (1, 3), (2, 5); grant insert on items to ${reader};
      create function add_item() returns int language sql as 'insert into items values (3, 1) returning id'`);
    await put(
      { connection: "reader", query: "select id, sum(qty) as qty from items group by id -- totals" },
      {},
      "ZTOTALS",
    );
    expect(
      await query("ZTOTALS", {
        selection: [
          { field: "QTY", low: 5 },
          { field: "ID", low: 1 },
        ],
      }),
    ).toEqual([{ ID: 1, QTY: "5" }]);

    expect((await put({ connection: "reader", query: "select 1) as one; commit; select (1" })).status).toBe(400);
    await put({ connection: "reader", query: "select add_item();" }, {}, "ZWRITES");
    expect((await api.call("GET", "/v1/datasources/ZWRITES/rows")).body.detail).toContain("read-only transaction");
    expect((await put({ query: "select 1" })).body.detail).toContain("superuser");
  });

  // The role exists only on the coordinator, so Citus could not grant it anything.
  test.skipIf(onCitus)("nothing reads the service's own schema", async () => {
    const own = api.database.url;
    const instance = await api.startInstance({ source: [`own=${own}`, `reader=${asReader(own)}`] });
    try {
      await queryOnce(
        own,
        `create view public.peek as select * from odp.state; grant usage on schema odp to ${reader}`,
      );
      for (const source of [
        { table: "odp.users" },
        { table: "public.peek" },
        { connection: "reader", query: "select 1" },
      ]) {
        const { status, body } = await put({ connection: "own", ...source }, {}, "ZOWN", new Api(instance.url));
        expect([status, body.detail]).toEqual([400, expect.stringContaining("schema odp")]);
      }
    } finally {
      await instance.stop();
      await queryOnce(own, `drop owned by ${reader}`);
    }
  });

  test("a table that is truncated and loaded again in one transaction never looks empty", async () => {
    const name = await table("id int primary key", "values (1), (2)");
    const subscription = await api.subscribe(name, { initialData: false });
    const commit = await begin(`truncate ${name}; insert into ${name} values (1), (2), (3)`);
    const pulled = api.pull(subscription);
    await expect
      .poll(() => queryOnce(url(), `select from pg_locks where not granted and relation = '${name}'::regclass`))
      .toHaveLength(1);
    await commit();
    expect(changes(await pulled)).toBe("C3");
  });
});

describe("delta processes", () => {
  test("ABR delivers before and after images of a table's changes", async () => {
    const fields = [id, { name: "AMOUNT", type: "CURR", length: 9 }];
    const name = await table("id int, amount numeric", "values (1, 5), (2, 7)", { deltaProcess: "ABR", fields });
    const subscription = await api.subscribe(name, { initialData: false });
    await sql(`update ${name} set amount = 6 where id = 1; delete from ${name} where id = 2`);
    expect((await api.pull(subscription)).map((row) => row.ODQ_CHANGEMODE + row.AMOUNT)).toEqual([
      "U-5.00",
      "U6.00",
      "D-7.00",
    ]);
  });

  test("a process without deletes warns of them, and later inits lack the rows", async () => {
    const name = await table("id int primary key", "values (1), (2)", { deltaProcess: "AIE" });
    const subscription = await api.subscribe(name, { initialData: false });
    await sql(`delete from ${name} where id = 1`);
    const { rows, log } = await api.open(subscription);
    expect([rows, log.at(-1).level]).toEqual([0, "warning"]);
    expect(changes(await api.pull(await api.subscribe(name, { process: "LATER" })))).toBe("C2");
  });

  test("NEWD fails on a changed row rather than deliver it twice", async () => {
    const name = await table("id int primary key, note text", "values (1, 'a')", { deltaProcess: "NEWD" });
    const subscription = await api.subscribe(name, { initialData: false });
    await sql(`update ${name} set note = 'b'`);
    expect((await api.open(subscription)).error.detail).toContain("delivers only new ones");
  });

  test("deletes are found among more keys than one statement takes", async () => {
    const name = await table("id int primary key", "select generate_series(1, 12000)");
    const subscription = await api.subscribe(name, { initialData: false });
    await sql(`delete from ${name} where id in (5, 11999)`);
    expect(changes(await api.pull(subscription))).toBe("D11999 D5");
  });
});
