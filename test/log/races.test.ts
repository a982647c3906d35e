import { setTimeout } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { hasConcurrency, queryOnce } from "../support/database.ts";
import { freshName, type Json } from "../support/provider.ts";
import { eventually, holdAt, images, log, onFailpoint, toasted, useLoggedSource } from "./logged-source.ts";

const { api, sql, table, follow, unsettle, logStored, advance } = useLoggedSource();

const columns = "id integer primary key, status text";
const own = (statement: string) => queryOnce(api.database.url, statement);
const idOf = (name: string) => `(select id from odp.datasources where name = '${name}')`;

/** Starts to heal the table, and stops with its first chunk in hand. Gives the way to finish. */
async function healing(name: string, subscriber: Json) {
  const hold = holdAt("chunk-read", name);
  await unsettle(name);
  const delivered = subscriber.catchUp();
  await hold.reached;
  return () => {
    hold.release();
    return delivered;
  };
}

describe.skipIf(!hasConcurrency)("a chunk beside the log", () => {
  it("undoes no change that is newer than it", async () => {
    const name = await table(columns, "values (1, 'a'), (2, 'a'), (3, 'a')", log);
    const finish = await healing(name, await follow(name));
    await sql(
      `update ${name} set status = 'b' where id = 1; delete from ${name} where id = 2; update ${name} set id = 4 where id = 3`,
    );
    await logStored();
    expect(images(await finish(), "STATUS")).toBe("U1:b D2 D3 C4:a");
  });

  it("is not written before the older changes that it shows", async () => {
    const name = await table(columns, "values (1, 'a')", log);
    const subscriber = await follow(name);
    const [chunk, changes] = [holdAt("chunk-written", name), holdAt("changes-taken", name)];
    await sql(`alter table ${name} drop constraint ${name}_pkey, add primary key (id);
      update ${name} set status = 'b'; update ${name} set status = 'c'`);
    await changes.reached;
    await Promise.race([chunk.reached, setTimeout(300)]);
    for (const { release } of [changes, chunk]) release();
    expect(images(await subscriber.catchUp(), "STATUS")).toBe("U1:b U1:c");
  });

  it("brings back no row that was truncated meanwhile", async () => {
    const name = await table(columns, "values (1, 'a')", log);
    const finish = await healing(name, await follow(name));
    await sql(`truncate ${name}`);
    await logStored();
    expect(images(await finish(), "STATUS")).toBe("D1");
  });

  it("deletes no row that has come back since its key was looked up", async () => {
    const name = await table(columns, "values (1, 'a')", log);
    const subscriber = await follow(name);
    await own(`insert into odp.state values (${idOf(name)}, '2', E'2\\tstale')`);
    const hold = holdAt("chunk-read", name, 1);
    await unsettle(name);
    const delivered = api.pull(subscriber.subscription);
    await hold.reached;
    await sql(`insert into ${name} values (2, 'back')`);
    await logStored();
    hold.release();
    expect(images(await delivered, "STATUS")).toBe("U2:back");
  });

  it("gives no row an outdated large value where an update leaves it out", async () => {
    // These lie in the first chunk, in the one that is read ahead, and beyond both.
    const rows = `select n, 'a', case when n in (1, 600, 3999, 4000) then ${toasted} end from generate_series(1, 4000) as n`;
    const name = await table(`${columns}, body text`, rows, log);
    const subscriber = await follow(name);
    const hold = holdAt("chunk-read", name);
    await sql(`alter table ${name} alter body type text using body || '!'`);
    const delivered = subscriber.catchUp();
    await hold.reached;
    await sql(`update ${name} set status = 'b' where id in (1, 600, 3999); update ${name} set id = 0 where id = 4000`);
    await logStored();
    hold.release();
    const versions = (await delivered).filter(({ ODQ_CHANGEMODE }) => ODQ_CHANGEMODE !== "D");
    expect(versions.map(({ ID, BODY }) => ID + BODY.at(-1)).sort()).toEqual(["0!", "1!", "3999!", "600!"]);
  });

  it("lends no large value to a change that is older than it", async () => {
    const name = await table(`${columns}, body text`, `select 1, 'a', ${toasted}`, log);
    const subscriber = await follow(name);
    const [chunk, changes] = [holdAt("chunk-read", name), holdAt("changes-taken", name)];
    await sql(`alter table ${name} alter body type text using body || '!';
      update ${name} set status = 'b'; update ${name} set status = 'c', body = body || '?'`);
    await Promise.all([chunk.reached, changes.reached]);
    for (const { release } of [changes, chunk]) release();
    const versions = (await subscriber.catchUp()).map(({ STATUS, BODY }) => STATUS + BODY.at(-1));
    expect(versions).toEqual(["c?"]);
  });

  it("ends although a row with a large value is updated before and during each chunk", async () => {
    const name = await table(`${columns}, body text`, `select 1, 'a', ${toasted}`, log);
    const subscriber = await follow(name);
    const update = `update ${name} set status = status || 'a'; update ${name} set status = status || 'b'`;
    onFailpoint("chunk-read", () => sql(update).then(logStored));
    await unsettle(name);
    await subscriber.catchUp();
    expect(subscriber.rows()[0].STATUS).toMatch(/^a(ab)+$/);
  });

  it("counts the equal rows of a table without a key, while they come and go", async () => {
    const name = freshName();
    await sql(`create table ${name} (status text); alter table ${name} replica identity full;
      insert into ${name} values ('a'), ('a'), ('b'), ('b'), ('c')`);
    const hold = holdAt("chunk-read", name);
    const source = { kind: "table", connection: "erp", table: name, rowIds: true, ...log.source };
    await api.define(name, { deltaProcess: "ABR", source });
    const following = follow(name);
    await hold.reached;
    await sql(`insert into ${name} values ('a'), ('d'); delete from ${name} where ctid in ('(0,3)', '(0,5)')`);
    await logStored();
    hold.release();
    const subscriber = await following;
    expect(await subscriber.catchUp()).toEqual([]);
    expect(subscriber.rows()).toHaveLength(5);
  });

  it("goes on where it was after a restart", async () => {
    const name = freshName();
    await sql(
      `create table ${name} (${columns}); insert into ${name} select n, 'a' from generate_series(1, 3000) as n`,
    );
    const hold = holdAt("chunk-read", name, 1);
    await api.define(name, { source: { kind: "table", connection: "erp", table: name, ...log.source } });
    await hold.reached;
    await api.server.stop();
    // A read from the start would mend this.
    await own(`update odp.state set line = E'1\\tread before' where key = '1' and datasource_id = ${idOf(name)}`);
    await api.start();
    const rows = (await follow(name)).rows();
    expect([rows.length, rows.find(({ ID }) => ID === 1).STATUS]).toEqual([3000, "read before"]);
  });
});

describe.skipIf(!hasConcurrency)("an instance that has lost its lease", () => {
  const takeOver = () => own("update odp.log_captures set lease = lease + 1000000, heartbeat_at = now()");
  /** Gives the stored lines once the instance has noticed and closed its stream, and then frees the lease. */
  async function storedInTheEnd(name: string) {
    const streams = () => sql("select from pg_replication_slots where active and database = current_database()");
    await eventually(streams).toEqual([]);
    const lines = await own(`select line from odp.state where datasource_id = ${idOf(name)}`);
    await own("update odp.log_captures set heartbeat_at = null");
    return lines;
  }

  it("stores no change from the log", async () => {
    const name = await table(columns, "values (1, 'a')", log);
    const subscriber = await follow(name);
    const hold = holdAt("changes-taken", name);
    await sql(`update ${name} set status = 'b'`);
    await hold.reached;
    await takeOver();
    hold.release();
    expect(await storedInTheEnd(name)).toEqual([{ line: "1\ta" }]);
    expect(images(await subscriber.catchUp(), "STATUS")).toBe("U1:b");
  });

  it("stores no chunk", async () => {
    const name = await table(columns, "values (1, 'a')", log);
    const subscriber = await follow(name);
    const hold = holdAt("chunk-read", name);
    await sql(`alter table ${name} alter status type text using 'b'`);
    const delivered = subscriber.catchUp();
    await hold.reached;
    await logStored();
    await takeOver();
    hold.release();
    expect(await storedInTheEnd(name)).toEqual([{ line: "1\ta" }]);
    expect(images(await delivered, "STATUS")).toBe("U1:b");
  });
});

describe.skipIf(!hasConcurrency)("a table in doubt", () => {
  it("holds up the requests that include it, long polls too, and no others", async () => {
    const [name, other] = [await table(columns, "values (1, 'a')", log), await table(columns, "", log)];
    const both = [await api.subscribe(name, { process: "BOTH" }), await api.subscribe(other, { process: "BOTH" })];
    for (const subscription of both) await api.pull(subscription);
    const healthy = await follow(other);
    const hold = holdAt("chunk-read", name);
    await sql(`alter table ${name} alter status type text using 'b'; insert into ${other} values (1, 'b')`);
    expect(images(await healthy.catchUp(), "STATUS")).toBe("C1:b");
    await hold.reached;

    const subscriptions = both.map(({ id }) => id);
    const opening = api.ok("POST", "/v1/composite-requests", { subscriptions, wait: 1 });
    expect(await Promise.race([opening, setTimeout(500, "still waiting")])).toBe("still waiting");
    hold.release();
    expect(await opening).toMatchObject({ status: "ready", rows: 2 });
  });

  it("fails a long poll once it has failed, also one that was waiting", async () => {
    const fields = [
      { name: "ID", type: "INT4", key: true },
      { name: "STATUS", type: "CHAR", length: 2 },
    ];
    const name = await table(columns, "", { ...log, fields });
    const { subscription } = await follow(name);
    const waiting = api.open(subscription, { wait: 300 });
    await sql(`insert into ${name} values (1, 'too long')`);
    expect((await waiting).error.detail).toMatch(/STATUS/);
    expect((await api.open(subscription, { wait: 300 })).error.detail).toMatch(/STATUS/);
  });

  it("is none that is compared because a day has passed", async () => {
    const name = await table(columns, "values (1, 'a')", log);
    const subscriber = await follow(name);
    const hold = holdAt("chunk-read", name);
    advance(25 * 3600);
    await subscriber.next();
    await hold.reached;
    await sql(`update ${name} set status = 'b'`);
    expect(images(await subscriber.catchUp(), "STATUS")).toBe("U1:b");
  });
});
