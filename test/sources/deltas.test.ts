import { describe, expect, test } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { changes, Replica, useSources } from "./source-database.ts";

const { api, sql, table, begin, advance, now, follow, logsOf } = useSources();
const withDelta = (delta: object, rest = {}) => ({ source: { delta, ...rest } });
const byField = (field: string, options = {}) => withDelta({ method: "field", field, ...options });
const byTrigger = withDelta({ method: "trigger" });
const ago = (seconds: number) => `'${new Date(now().getTime() - seconds * 1000).toISOString()}'::timestamptz`;

describe.runIf(hasConcurrency).each([
  ["compare", {}],
  ["trigger", byTrigger],
  ["field on a time stamp", byField("STAMP")],
  ["field on a day", byField("DAY")],
  ["field on a number", byField("COUNTER")],
])("%s", (method, definition) => {
  test("a subscriber ends up equal to the table under concurrent writers, one of which commits late", async () => {
    const columns =
      "id int primary key, amount int, stamp timestamptz default now(), day date default current_date, counter bigserial";
    const name = await table(columns, "select generate_series(1, 20), 0", definition);
    const upsert = (id: number, amount: number) => `insert into ${name} values (${id}, ${amount})
      on conflict (id) do update set amount = excluded.amount, stamp = excluded.stamp, day = excluded.day, counter = excluded.counter`;
    const write = async (writer: number) => {
      for (let turn = 1; turn <= 15; turn++) {
        const id = 2 + ((turn * 7 + writer * 3) % 30);
        await sql(
          turn % 4 === 0 && !method.startsWith("field") ? `delete from ${name} where id = ${id}` : upsert(id, turn),
        );
      }
    };
    const commitLate = await begin(`${upsert(1, -1)}; ${upsert(100, -1)}`);
    const [subscription, replica] = [await api.subscribe(name), new Replica()];
    let writing = true;
    const writers = Promise.all([1, 2, 3].map(write)).finally(() => (writing = false));
    while (writing) replica.apply(await api.pull(subscription));
    await writers;
    replica.apply(await api.pull(subscription));
    await commitLate();
    replica.apply(await api.pull(subscription));
    expect(replica.amounts).toEqual(await sql(`select id, amount from ${name} order by id`));
  });
});

describe("field", () => {
  test("reads again from where the pointer stood 30 minutes before the last run, and no further", async () => {
    const name = await table("id int primary key", "values (10), (20)", byField("ID", { dailyComparison: false }));
    const next = await follow(name);
    advance(3600);
    await sql(`insert into ${name} values (30)`);
    expect(await next()).toBe("C30");
    advance(1700);
    expect(await next()).toBe("");
    advance(86_400);
    await sql(`insert into ${name} values (25), (15)`);
    expect(await next()).toBe("C25");
    await sql(`insert into ${name} values (26), (31)`);
    expect(await next()).toBe("C31");
  });

  test("a number below or above a gapless first read is seen", async () => {
    const name = await table("id int primary key", "values (5), (6), (7)", byField("ID"));
    const next = await follow(name);
    await sql(`insert into ${name} values (4), (8)`);
    expect(await next()).toBe("C4 C8");
  });

  test("the upper safety interval holds back the newest values, and the lower one reads before the pointer", async () => {
    const options = { upperSafetyInterval: 600, lowerSafetyInterval: 120, lateCommitSeconds: 0 };
    const name = await table(
      "id int primary key, stamp timestamptz",
      `values (1, ${ago(1000)})`,
      byField("STAMP", options),
    );
    const next = await follow(name);
    await sql(`insert into ${name} values (2, ${ago(1100)}), (3, ${ago(1200)}), (4, ${ago(10)})`);
    expect(await next()).toBe("C2");
    advance(600);
    expect(await next()).toBe("C4");
  });

  test("on a number the upper safety interval counts back from the highest", async () => {
    const name = await table(
      "id int primary key",
      "select generate_series(1, 5)",
      byField("ID", { upperSafetyInterval: 2 }),
    );
    const next = await follow(name);
    await sql(`insert into ${name} values (6)`);
    expect(await next()).toBe("C4");
  });

  test("a row dated in the future does not hide the rows that follow", async () => {
    const name = await table("id int primary key, stamp timestamptz", "values (1, '2999-01-01')", byField("STAMP"));
    const next = await follow(name);
    await sql(`insert into ${name} values (2, ${ago(0)})`);
    expect(await next()).toBe("C2");
  });

  test("a delta sees no delete, but a new init does", async () => {
    const name = await table("id int primary key, day char(8)", "values (1, '20260101'), (2, '20260301')", {
      ...byField("DAY"),
      fields: [
        { name: "ID", type: "INT4", key: true },
        { name: "DAY", type: "DATS", transfer: false },
      ],
    });
    const next = await follow(name);
    await sql(`delete from ${name} where id = 1; insert into ${name} values (3, '20260301')`);
    expect(await next()).toBe("C3");
    expect(changes(await api.pull(await api.subscribe(name, { process: "NEW" })))).toBe("C2 C3");
    expect(await next()).toBe("D1");
  });

  test("without a key, rows read twice are delivered once and equal rows each count", async () => {
    const name = await table("id int, day date", "values (1, '2026-01-01'), (1, '2026-01-01')", byField("DAY"));
    const subscription = await api.subscribe(name);
    const next = async () => changes(await api.pull(subscription));
    expect([await next(), await next()]).toEqual(["C1 C1", ""]);
    await sql(
      `alter table ${name} add note text default 'new'; insert into ${name} values (1, '2026-01-01'), (2, '2026-01-01')`,
    );
    const source = { kind: "table", connection: "erp", table: name, delta: { method: "field", field: "DAY" } };
    await api.define(name, { source });
    expect([await next(), await next()]).toEqual(["C1 C2", ""]);

    const moved = { source: { ...source, delta: { method: "field", field: "ID" } } };
    expect((await api.call("PUT", `/v1/datasources/${name}`, moved)).status).toBe(409);
    await api.ok("PUT", `/v1/datasources/${name}?reset=true`, moved);
    expect(await api.pull(await api.subscribe(name))).toHaveLength(4);
  });
});

describe("trigger", () => {
  test("captures key changes and TRUNCATE, and clears its log", async () => {
    const name = await table(
      "id int, line varchar(3), note text, primary key (id, line)",
      "values (1, 'a', ''), (2, 'a', '')",
      byTrigger,
    );
    const next = await follow(name);
    await sql(`update ${name} set id = 3 where id = 1; update ${name} set note = 'x' where id = 2`);
    expect((await next()).split(" ").sort()).toEqual(["C3", "D1", "U2"]);
    await sql(`truncate ${name}; insert into ${name} values (2, 'a', 'x')`);
    expect(await next()).toBe("D3");
    expect(await sql(`select from ${(await logsOf(name))[0]}`)).toEqual([]);
  });

  test("loses nothing while its triggers are disabled or dropped", async () => {
    const name = await table("id int primary key", "", byTrigger);
    const next = await follow(name);
    await sql(
      `alter table ${name} disable trigger all; insert into ${name} values (1); alter table ${name} enable trigger all`,
    );
    expect(await next()).toBe("C1");
    await sql(`drop table ${name}; create table ${name} (id int primary key); insert into ${name} values (2)`);
    expect(await next()).toBe("C2 D1");
    await sql(`insert into ${name} values (3)`);
    expect(await next()).toBe("C3");
  });

  test("an init does not rely on the log", async () => {
    const name = await table("id int primary key", "", byTrigger);
    const next = await follow(name);
    await sql(`insert into ${name} values (1); delete from ${(await logsOf(name))[0]}`);
    expect(changes(await api.pull(await api.subscribe(name, { process: "NEW" })))).toBe("C1");
    expect(await next()).toBe("C1");
  });

  test("follows the partitions of a table", async () => {
    await sql(`create table parts (id int primary key) partition by range (id);
      create table low partition of parts for values from (0) to (10); create table high partition of parts for values from (10) to (20)`);
    await api.define("ZPARTS", {
      source: { kind: "table", connection: "erp", table: "parts", delta: { method: "trigger" } },
    });
    const next = await follow("ZPARTS");
    await sql("insert into parts values (1); insert into high values (11)");
    expect(await next()).toBe("C1 C11");
    await sql("truncate low");
    expect(await next()).toBe("D1");
  });

  test("finds a second notation of a key, and recovers when a bad row is removed", async () => {
    const fields = [{ name: "ID", type: "CHAR", length: 3, key: true, conversion: "ALPHA" }];
    const name = await table("id text primary key", "values ('001')", { ...byTrigger, fields });
    const subscription = await api.subscribe(name, { initialData: false });
    await sql(`insert into ${name} values ('1')`);
    expect((await api.open(subscription)).error.detail).toContain("repeats the key");
    await sql(`insert into ${name} values ('too long'), ('2'); delete from ${name} where id in ('001', 'too long')`);
    expect(changes(await api.pull(subscription))).toBe("C002");
  });

  test("never fails a writer, even after a key column was renamed", async () => {
    const name = await table("id int primary key", "", byTrigger);
    await sql(`alter table ${name} rename id to nr`);
    expect(await sql(`insert into ${name} values (1) returning nr`)).toEqual([{ nr: 1 }]);
  });

  test("is removed with the DataSource, or with its delta method", async () => {
    const name = await table("id int primary key", "", byTrigger);
    const source = { kind: "table", connection: "erp", table: name };
    await api.define("ZSECOND", { source: { ...source, delta: { method: "trigger" } } });
    const logs = await logsOf(name);
    expect(logs).toHaveLength(2);
    await api.ok("DELETE", `/v1/datasources/${name}`);
    await api.define("ZSECOND", { source });
    const left = "select from pg_class where relname = any($1) union all select from pg_proc where proname = any($1)";
    expect([await logsOf(name), await sql(left, [logs])]).toEqual([[], []]);
  });
});

test.concurrent.for([
  ["at its interval", withDelta({ method: "compare" }, { realtime: { intervalSeconds: 0.1 } })],
  ["at once after a trigger", withDelta({ method: "trigger" }, { realtime: { intervalSeconds: 3600 } })],
] as const)("the real-time daemon extracts %s, and wakes a long poll", async ([, definition], { expect }) => {
  const name = await table("id int primary key", "", definition);
  const subscription = await api.subscribe(name, { initialData: false });
  await sql(`insert into ${name} values (1)`);
  await expect.poll(async () => (await api.get(subscription.links.self)).pendingRows, { timeout: 20_000 }).toBe(1);
  await api.pull(subscription);

  const waiting = api.pull(subscription, { wait: 300 });
  await sql(`select pg_sleep(0.2); insert into ${name} values (2)`);
  expect(changes(await waiting)).toBe("C2");
});
