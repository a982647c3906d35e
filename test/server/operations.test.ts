import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { startDatabaseProxy } from "../support/database-proxy.ts";
import { Api, freshName, useProvider } from "../support/provider.ts";

let now = new Date("2027-03-01T12:00:00Z");
const provider = useProvider({ clock: { now: () => now } });

async function newDataSource() {
  const name = freshName();
  await provider.define(name, { fields: [{ name: "ID", type: "INT4", key: true }] });
  return name;
}

test("metrics show each subscription's lag until it confirms, and drop it when it ends", async () => {
  const name = await newDataSource();
  const subscription = await provider.subscribe(name, { subscriber: 'B"W', initialData: false });
  await provider.post(name, [{ ID: 1 }, { ID: 2 }]);
  now = new Date(now.getTime() + 90_000);
  const labels = `{datasource="${name}",subscription="${subscription.id}",subscriber="B\\"W",process="${subscription.process}"}`;

  const behind = await provider.get("/metrics");
  expect(behind).toContain(`odp_subscription_lag_rows${labels} 2\n`);
  expect(behind).toContain(`odp_subscription_lag_seconds${labels} 90\n`);
  expect(behind).toContain(`odp_queue_rows{datasource="${name}"} 2\n`);
  expect(behind).toContain('_count{method="POST",route="/v1/datasources/:name/changes",status="200"} 1\n');

  await provider.pull(subscription);
  const caughtUp = await provider.get("/metrics");
  expect(caughtUp).toContain(`odp_subscription_lag_rows${labels} 0\n`);
  expect(caughtUp).toContain(`odp_subscription_lag_seconds${labels} 0\n`);

  await provider.ok("DELETE", subscription.links.self);
  expect(await provider.get("/metrics")).not.toContain(labels);
});

test("a port in use is refused with the remedy", async () => {
  await expect(provider.startInstance({ port: Number(new URL(provider.url).port) })).rejects.toThrow(/in use.*--port/);
});

describe.runIf(hasConcurrency)("a second instance (not PGlite)", () => {
  /** A post whose headers have arrived and whose body has not. */
  async function beginPost(url: string, name: string) {
    const headers = { "content-type": "application/json", expect: "100-continue" };
    const post = request(`${url}/v1/datasources/${name}/changes`, { method: "POST", headers });
    await once(post, "continue");
    return post;
  }

  test("answers 503 while the database is down, and recovers by itself", async () => {
    const name = await newDataSource();
    const proxy = await startDatabaseProxy(provider.database.url);
    onTestFinished(proxy.close);
    const server = await provider.startInstance({ databaseUrl: proxy.url, logLevel: "silent" });
    onTestFinished(server.stop);
    const api = new Api(server.url);
    await api.post(name, [{ ID: 1 }]);

    proxy.set("down");
    const refused = await api.call("POST", `/v1/datasources/${name}/changes`, [{ ID: 2 }]);
    expect([refused.status, refused.body.code]).toEqual([503, "database-unavailable"]);
    expect(refused.headers.get("retry-after")).toBe("1");
    expect((await api.call("GET", "/health/ready")).status).toBe(503);
    expect((await api.call("GET", "/health/live")).status).toBe(200);
    expect(await api.get("/metrics")).toContain("odp_database_up 0\n");
    await expect(provider.startInstance({ databaseUrl: proxy.url })).rejects.toThrow(
      /Cannot use Postgres at 127.0.0.1/,
    );

    proxy.set("up");
    await api.get("/health/ready");
    await api.post(name, [{ ID: 3 }]);
    expect(await api.state(name)).toEqual([{ ID: 1 }, { ID: 3 }]);
  });

  test("shuts down by ending long polls and finishing the posts in flight", async () => {
    const [name, quiet] = [await newDataSource(), await newDataSource()];
    const subscription = await provider.subscribe(quiet, { initialData: false });
    const server = await provider.startInstance({ shutdownGrace: 3600 });
    const api = new Api(server.url);
    const poll = api.call("POST", subscription.links.requests, { wait: 300 });
    await api.pull(await api.subscribe(name));
    const post = await beginPost(server.url, name);

    const stopped = server.stop();
    expect((await poll).body).toMatchObject({ rows: 0 });
    const [answer] = await once(post.end('[{"ID": 1}]'), "response");
    expect(await json(answer)).toMatchObject({ created: 1 });
    await stopped;

    await expect(fetch(`${server.url}/health/live`)).rejects.toThrow();
    expect(await provider.state(name)).toEqual([{ ID: 1 }]);
  });

  test("cuts a call that outlasts the grace period, and stores nothing of it", async () => {
    const name = await newDataSource();
    const server = await provider.startInstance({ shutdownGrace: 0 });
    const post = await beginPost(server.url, name);
    post.write('[{"ID": 1}');

    const [[error]] = await Promise.all([once(post, "error"), server.stop()]);

    expect(error.code).toMatch(/ECONNRESET|EPIPE/);
    expect(await provider.state(name)).toEqual([]);
  });
});
