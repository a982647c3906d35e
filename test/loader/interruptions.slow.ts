import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { describe, expect, onTestFinished, test } from "vitest";
import { openEngine } from "../../src/store/db/engines/open-engine.ts";
import { hasConcurrency, queryOnce } from "../support/database.ts";
import { temporaryFolder } from "../support/processes.ts";
import { eventually, useReplication } from "./replicated.ts";

const { api, source, target, replicate, tryTo, follow, expectEqual, rows } = useReplication();

/** Stands before the provider, and notes which packages are fetched. `onPackage` may hold one up, or have it refused. */
async function watchPackages(onPackage: (number: number) => unknown) {
  const fetched: number[] = [];
  const server = createServer(async (call, reply) => {
    const number = Number(/\/packages\/(\d+)/.exec(call.url!)?.[1] ?? 0);
    if (number > 0 && fetched.push(number) && (await onPackage(number)) === "refuse") return void call.destroy();
    const onward = request(api.url + call.url, { method: call.method, headers: call.headers }, (answer) =>
      answer.pipe(reply.writeHead(answer.statusCode!, answer.headers)),
    );
    call.pipe(onward.on("error", () => reply.destroy()));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    fetched,
    flags: ["--url", `http://127.0.0.1:${(server.address() as AddressInfo).port}`, "--package-size", "100"],
  };
}

const events = "create table event (id int primary key, note text)";
const fill = () => source(`${events}; insert into event select n, 'n' || n from generate_series(1, 2000) as n`);

/** Kills a run while it waits for the package 15 of 20. */
async function killHalfway(...flags: string[]) {
  let isFirst = true;
  const watch = await watchPackages((number) => {
    if (number !== 15 || !isFirst) return;
    isFirst = false;
    follower.child.kill("SIGKILL");
    return "refuse";
  });
  const follower = follow(...watch.flags, ...flags);
  await follower.ended;
  watch.fetched.length = 0;
  return watch;
}

describe.runIf(hasConcurrency)("an init goes on where it was", () => {
  test.for([
    ["that the loader makes", ""],
    ["that the user has made", `${events}; create table child (event int references event)`],
    ["of a database that is published whole", "create publication everything for all tables"],
  ])("in a table %s, which shows nothing of it until then", async ([, made]) => {
    await fill();
    await target(made!);
    const { fetched, flags } = await killHalfway();
    expect(await rows("table event").catch(() => [])).toEqual([]);
    expect(await target("select from pg_publication_tables where tablename ~ 'stage'")).toEqual([]);
    await source("delete from event where id = 1");
    await replicate(...flags);
    expect(fetched[0]).toBeGreaterThan(10);
    await expectEqual("event");
    expect(await target("select from pg_class where relname ~ 'stage'")).toEqual([]);
  });

  test.for(["csv", "parquet"])("in a folder of %s", async (format) => {
    await fill();
    const lake = temporaryFolder();
    const { fetched, flags } = await killHalfway("--to", lake, "--format", format);
    await replicate(...flags, "--to", lake, "--format", format);
    expect(fetched[0]).toBeGreaterThan(10);
    const duck = await (await DuckDBInstance.create()).connect();
    const found = await duck.runAndReadAll(
      `select count(*)::int, count(distinct NOTE)::int from '${lake}/*/erp_event.${format}'`,
    );
    duck.closeSync();
    expect([found.getRows(), readdirSync(join(lake, "_odp")).filter((name) => name.includes("stage"))]).toEqual([
      [[2000, 2000]],
      [],
    ]);
  });

  test("under a follower whose target goes away in its first round", async () => {
    await fill();
    const { fetched, flags } = await watchPackages(async (number) => {
      if (number !== 15 || fetched.indexOf(15) < fetched.length - 1) return;
      await target(
        "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and application_name = 'odp load'",
      );
    });
    const follower = follow(...flags);
    await follower.printed(/Loaded init/);
    expect(follower.output.stderr).toContain("not available");
    expect(fetched.filter((number) => number === 1)).toHaveLength(1);
    await expectEqual("event");
  });
});

test.runIf(hasConcurrency)(
  "a loader that fails is flagged with its cause and its lag, until it loads again",
  async () => {
    await source(events);
    await replicate();
    await target("alter table event add constraint never check (false)");
    await source("insert into event values (1)");
    expect((await tryTo()).code).toBe(1);
    const failure = { code: "invalid-rows", detail: expect.stringContaining('"never"') };
    const { flags, subscribers } = await api.get("/v1/replications/erp");
    expect([flags, subscribers]).toMatchObject([
      ["load-failed"],
      [{ subscriber: "odp-load", failures: [{ datasource: "ERP_EVENT", ...failure }] }],
    ]);
    expect(subscribers[0].lagSeconds).toBeGreaterThan(0);
    expect((await api.get("/v1/subscriptions?flagged=true")).items).toMatchObject([
      { flags: ["load-failed"], failure },
    ]);
    expect(await api.get("/metrics")).toMatch(
      /odp_subscription_load_failed\{datasource="ERP_EVENT".*cause="invalid-rows"\} 1/,
    );

    await target("alter table event drop constraint never");
    await replicate();
    expect(await api.get("/v1/replications/erp")).toMatchObject({
      flags: [],
      subscribers: [{ lagSeconds: 0, failures: [] }],
    });
  },
);

test.runIf(hasConcurrency)(
  "800 tables fit the target's lock table, and a round that does not has Postgres's hint",
  { timeout: 300_000 },
  async () => {
    // A full lock table would fail the other tests on the shared server.
    const engine = await openEngine({ ephemeral: true, engine: "postgres" });
    onTestFinished(engine.stop);
    const url = engine.connection.connectionString!;
    const columns = "id int primary key, note text";
    for (let hundred = 0; hundred < 8; hundred++)
      await source(Array.from({ length: 100 }, (_, n) => `create table t${hundred}_${n} (${columns})`).join(";"));
    expect((await replicate("--to", url)).stdout.match(/Loaded init/g)).toHaveLength(800);

    await queryOnce(
      url,
      `create function greedy() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(generate_series(1, 100000)); end';
    create trigger greedy before insert on t0_0 execute function greedy()`,
    );
    await source("insert into t0_0 values (1)");
    expect(await tryTo("--to", url)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("max_locks_per_transaction"),
    });
    for (let hundred = 0; hundred < 8; hundred++)
      await source(`drop table ${Array.from({ length: 100 }, (_, n) => `t${hundred}_${n}`)}`);
  },
);

describe.runIf(hasConcurrency)("a follower into a folder", () => {
  const subfolders = (lake: string) => readdirSync(lake).filter((name) => name !== "_odp");

  test("gathers its rounds until enough rows wait", async () => {
    await source(events);
    const lake = temporaryFolder();
    const follower = follow("--to", lake, "--gather-rows", "20");
    await follower.printed(/Loaded init/);
    for (let id = 1; id <= 20; id++) {
      await source(`insert into event values (${id})`);
      await eventually(async () => (await api.get("/v1/subscriptions")).items[0].pendingRows % 20).toBe(id % 20);
    }
    await follower.printed(/Loaded delta/);
    expect(subfolders(lake)).toHaveLength(2);
    expect(
      readFileSync(join(lake, "0000000002", "erp_event.ndjson"), "utf8")
        .trim()
        .split("\n"),
    ).toHaveLength(20);
  });

  test("or until their time has passed", async () => {
    await source(events);
    const follower = follow("--to", temporaryFolder(), "--gather-seconds", "2");
    await follower.printed(/Loaded init/);
    await source("insert into event values (1)");
    expect((await follower.printed(/Loaded delta.*/))[0]).toContain("1 row");
  });
});
