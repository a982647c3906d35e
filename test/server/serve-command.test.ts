import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createTestDatabase } from "../support/database.ts";
import { builtCommand } from "../support/paths.ts";
import { startNode, temporaryFolder } from "../support/processes.ts";
import { Api } from "../support/provider.ts";

const fields = [
  { name: "ID", type: "INT4", key: true },
  { name: "NOTE", type: "CHAR", length: 20 },
];

test("a first start needs no setup, says what to try, and loses nothing to a kill", async () => {
  const cwd = temporaryFolder();
  const first = startNode([builtCommand, "serve", "--port", "0", "--no-demo"], { cwd });
  const [, suggested] = await first.printed(/Try: curl (\S+)\n/);
  expect(first.output.stdout).toMatch(/Database +(private Postgres|PGlite).*\.odp\n/);
  expect((await fetch(suggested!)).status).toBe(200);
  const api = new Api(new URL(suggested!).origin);
  await api.define("ZKEPT", { fields });
  await api.post("ZKEPT", [{ ID: 1, NOTE: "kept" }]);
  first.child.kill("SIGKILL");
  await first.ended;

  const second = startNode([builtCommand, "serve"], {
    cwd,
    env: { ODP_PORT: "0", ODP_JSON: "true", ODP_EPHEMERAL: "false" },
  });
  const { url } = JSON.parse((await second.printed(/.*\n/))[0]);
  expect(await new Api(url).state("ZKEPT")).toEqual([{ ID: 1, NOTE: "kept" }]);
  second.child.kill("SIGINT");
  expect(await second.ended).toBe(0);
  expect(existsSync(join(cwd, ".odp/postgres-cluster/postmaster.pid"))).toBe(false);
});

test("the log is JSON lines without passwords or row values, and a flag beats its variable", async () => {
  const database = await createTestDatabase();
  onTestFinished(database.drop);
  const env = { DATABASE_URL: database.url, ODP_ADMIN_PASSWORD: "secret-1", ODP_LOG_LEVEL: "silent" };
  const serve = startNode([builtCommand, "serve", "--port=0", "--json", "--log-level=debug"], { env });
  const api = new Api(JSON.parse((await serve.printed(/.*\n/))[0]).url);
  const admin = api.as("admin", "secret-1");

  await admin.define("ZLOG", { fields });
  await admin.post("ZLOG", [{ ID: 1, NOTE: "secret-2" }]);
  await admin.call("POST", "/v1/datasources/ZLOG/changes", [{ ID: "secret-3" }]);
  await admin.call("GET", "/v1/secret-4?filter=secret-5");
  await api.as("secret-6", "secret-7").call("GET", "/v1/me");
  serve.child.kill("SIGTERM");

  expect(await serve.ended).toBe(0);
  const { stdout, stderr } = serve.output;
  expect(stdout + stderr).not.toContain("secret");
  expect(
    stderr
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toContainEqual(
    expect.objectContaining({
      route: "/v1/datasources/:name/changes",
      name: "ZLOG",
      user: "admin",
      status: 422,
      code: "invalid-rows",
    }),
  );
});

test.each([
  [["--port", "80000"], {}, /from 0 to 65535/],
  [["--time-zone", "Mars/Olympus"], {}, /such as Europe\/Berlin/],
  [[], { ODP_DEMO: "maybe" }, /ODP_DEMO is invalid. It must be true or false/],
  [[], { DATABASE_URL: "localhost" }, /^error: DATABASE_URL must look like .*\n$/],
])("serve %j with %j ends with a message", async (args, env, message) => {
  const serve = startNode([builtCommand, "serve", ...args], { env });

  expect(await serve.ended).toBeGreaterThan(0);
  expect(serve.output.stderr).toMatch(message);
});

test("--help loads no server code", async () => {
  const help = startNode([builtCommand, "--help"], { env: { NODE_DEBUG: "esm" } });

  expect(await help.ended).toBe(0);
  expect(help.output.stderr).toContain("dist/cli/serve.js");
  expect(help.output.stderr).not.toMatch(/dist\/(server|db|queue|rest)\/|node_modules\/(fastify|pg)\//);
});
