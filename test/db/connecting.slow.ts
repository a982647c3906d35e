import { execFile } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { TLSSocket } from "node:tls";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { startServer } from "../../src/server/app/start-server.ts";
import { keepSelfSignedCertificate } from "../../src/server/app/tls.ts";
import { openEngine } from "../../src/store/db/engines/open-engine.ts";
import { findInstallation } from "../../src/store/db/engines/postgres-installation.ts";
import { PostgresClient } from "../../src/store/postgres/client.ts";
import { parseConnectionUrl } from "../../src/store/postgres/connection-url.ts";
import { createTestDatabase, queryOnce } from "../support/database.ts";
import { startDatabaseProxy } from "../support/database-proxy.ts";
import { builtCommand } from "../support/paths.ts";
import { startNode, temporaryFolder } from "../support/processes.ts";
import { Api } from "../support/provider.ts";

const sslRequest = 80877103;

/** A private Postgres behind a port that offers TLS with a self-signed certificate, and may insist on it. */
async function startDatabase() {
  const engine = await openEngine({ ephemeral: true, engine: "postgres" });
  onTestFinished(engine.stop);
  const url = engine.connection.connectionString!;
  const certificate = await keepSelfSignedCertificate(temporaryFolder(), []);
  const seen = { tls: 0, plain: 0, refuses: "" };
  const refusal = Buffer.from("E\0\0\0\0SFATAL\0C28000\0Mno pg_hba.conf entry\0\0");
  refusal.writeInt32BE(refusal.length - 1, 1);
  const server = createServer((socket) =>
    socket
      .on("error", () => {})
      .once("data", (first) => {
        const kind = first.readInt32BE(4) === sslRequest ? "tls" : "plain";
        if (kind === "tls") socket.write("S");
        const client = kind === "tls" ? new TLSSocket(socket, { isServer: true, ...certificate }) : socket;
        const forward = (startup: Buffer) => {
          if (seen.refuses === kind) return void client.end(refusal);
          seen[kind]++;
          const upstream = connect(`${engine.folder}/.s.PGSQL.5432`).on("error", () => {});
          upstream.write(startup);
          client.pipe(upstream).pipe(client);
          client.on("close", () => upstream.destroy());
        };
        client.on("error", () => {});
        if (kind === "tls") client.once("data", forward);
        else forward(first);
      }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address() as { port: number };
  return { url, port, seen, certificate };
}

describe.skipIf(!(await findInstallation()))("a database URL", { timeout: 120_000 }, () => {
  it("means what it means to libpq", async () => {
    const { url, port, seen, certificate } = await startDatabase();
    const stranger = await keepSelfSignedCertificate(temporaryFolder(), []);
    const withoutTls = await startDatabaseProxy(url);
    onTestFinished(withoutTls.close);
    const outcome = async (address: string, env = {}) => {
      const before = seen.tls;
      try {
        const client = new PostgresClient(parseConnectionUrl(address, "the URL", { HOME: "/nonexistent", ...env }));
        await client.connect();
        await client.query("select").finally(() => client.end());
        return seen.tls > before ? "tls" : "plain";
      } catch (error) {
        return (error as Error).message;
      }
    };
    const address = `postgres://odp@127.0.0.1:${port}/postgres?`;
    for (const [query, expected, refuses = ""] of [
      ["", /^tls/],
      ["sslmode=disable", /^plain/],
      ["sslmode=allow", /^plain/],
      ["sslmode=allow", /^tls/, "plain"],
      ["sslmode=prefer", /^tls/],
      ["sslmode=prefer", /^plain/, "tls"],
      ["sslmode=require", /^tls/],
      ["sslmode=require", /pg_hba/, "tls"],
      [`sslmode=require&sslrootcert=${stranger.path}`, /certificate/],
      ["sslmode=verify-ca", /needs sslrootcert/],
      [`sslmode=verify-ca&sslrootcert=${certificate.path}`, /^tls/],
      ["sslmode=verify-full", /certificate/],
      [`sslmode=verify-full&sslrootcert=${certificate.path}`, /^tls/],
      ["sslmode=requried", /must be one of/],
      ["sslmod=verify-full", /The parameter sslmod in the URL is not supported/],
      ["channel_binding=prefer", /^tls/],
      ["channel_binding=require", /channel_binding=require, but/],
      ["target_session_attrs=read-write", /^tls/],
      ["target_session_attrs=standby", /the server is a read-write primary/],
      [
        "target_session_attrs=read-write&options=-c%20default_transaction_read_only%3Don",
        /the server is a read-only primary/,
      ],
      ["gssencmode=require", /must be one of/],
      ["host=one,two", /one host/],
    ] as const) {
      seen.refuses = refuses;
      expect(await outcome(address + query), query).toMatch(expected);
    }
    expect(await outcome(address, { PGSSLMODE: "verify-full" })).toMatch(/certificate/);
    expect(await outcome(withoutTls.url.replace("disable", "prefer"))).toBe("plain");
    expect(await outcome(withoutTls.url.replace("disable", "require"))).toMatch(/does not support SSL/);
  });

  it("reads a plus, an escape and a service as psql does", () => {
    const PGSERVICEFILE = join(temporaryFolder(), "services");
    writeFileSync(
      PGSERVICEFILE,
      "[other]\ndbname=other\n\n[dwh]\r\n# Ours\r\nhost=dwh.example\r\ndbname=dwh\r\nuser=ada\r\n[last]\nport=1",
    );
    const read = (url: string) =>
      parseConnectionUrl(url, "the URL", { PGSERVICEFILE, PGDATABASE: "usual", PGPORT: "6543" });
    expect(read("postgres://a+b:c+%2B%40#@[::1]/d+%2B%2F?application_name=e+%2B")).toMatchObject({
      host: "::1",
      user: "a+b",
      password: "c++@#",
      database: "d++/",
      application_name: "e++",
    });
    expect(read("postgres://bob@?service=dwh")).toMatchObject({
      host: "dwh.example",
      port: 6543,
      database: "dwh",
      user: "bob",
    });
    expect(() => read("postgres://?service=none")).toThrow("The service none of the URL is in neither");
    expect(() => read("postgres://ada:100%@localhost")).toThrow("percent-encoded");
  });

  it("gives its password under channel_binding=require to no server that cannot bind it", async () => {
    const engine = await openEngine({ ephemeral: true, engine: "postgres" });
    onTestFinished(engine.stop);
    const url = engine.connection.connectionString!;
    const lines = "unnest(array['local all ada scram-sha-256', 'local all bob password', 'local all all trust'])";
    await queryOnce(url, `copy (select ${lines}) to program 'cat > pg_hba.conf'`);
    await queryOnce(url, "create role ada login password 'secret'; create role bob login password 'secret'");
    await queryOnce(url, "select pg_reload_conf()");
    const connect = (user: string, binding: string) => {
      const client = new PostgresClient(
        parseConnectionUrl(`${url}&user=${user}&password=secret&channel_binding=${binding}`, "the URL"),
      );
      return client.connect().then(() => client.end());
    };
    await vi.waitFor(() => expect(connect("ada", "require")).rejects.toThrow("does not offer it"), { timeout: 30_000 });
    await expect(connect("bob", "require")).rejects.toThrow("does not offer it");
    await connect("ada", "prefer");
  });

  it("takes its password from the password file", async () => {
    const file = join(temporaryFolder(), "pgpass");
    writeFileSync(file, "db.example:5432:*:ada:s3cret\n");
    chmodSync(file, 0o600);
    vi.stubEnv("PGPASSFILE", file).stubEnv("PGPASSWORD", undefined);
    onTestFinished(() => void vi.unstubAllEnvs());
    const passwordOf = (user: string) =>
      (parseConnectionUrl(`postgres://${user}@db.example/erp`, "the URL", {}).password as () => Promise<string>)();
    expect(await passwordOf("ada")).toBe("s3cret");
    await expect(passwordOf("bob")).rejects.toThrow("asks for a password");
  });

  it("serves the service, a source and its log, a load and a verify under sslmode=require without $USER", async () => {
    const { url, port, seen } = await startDatabase();
    await queryOnce(url, `create role "${userInfo().username}" superuser login`);
    await queryOnce(url, "create table orders (id int primary key); insert into orders values (1), (2)");
    seen.refuses = "plain";
    const address = `postgres://127.0.0.1:${port}/postgres?sslmode=require`;
    const env = { USER: undefined, PGUSER: undefined, DATABASE_URL: address, ODP_SOURCE: `erp=${address}` };
    const service = startNode([builtCommand, "serve", "--port", "0", "--json"], { env });
    const api = new Api(JSON.parse((await service.printed(/^\{.*\n/))[0]).url);
    const source = { kind: "table", connection: "erp", table: "orders", delta: { method: "log" } };
    await api.define("ZORDERS", { source });
    for (const command of [
      ["load", "ZORDERS", "--to", address, "--table", "copy"],
      ["verify", "ZORDERS", address, "--table", "copy"],
    ]) {
      const { ended, output } = startNode([builtCommand, ...command, "--url", api.url], { env });
      expect(await ended, output.stderr).toBe(0);
    }
    expect(await queryOnce(url, "select from copy")).toHaveLength(2);
  });
});

describe("packaging", () => {
  it.each([false, true])("the image's health check passes with tlsSelfSigned %s", async (tlsSelfSigned) => {
    const database = await createTestDatabase();
    onTestFinished(database.drop);
    const options = { databaseUrl: database.url, dataDir: temporaryFolder(), port: 0, logLevel: "error" };
    const server = await startServer({ ...options, tlsSelfSigned });
    const env = { ODP_HOST: "0.0.0.0", ODP_PORT: new URL(server.url).port };
    const check = () => startNode([join(builtCommand, "../health-check.js")], { env }).ended;
    expect(await check().finally(server.stop)).toBe(0);
    expect(await check()).toBe(1);
  });

  it("an install without the development packages keeps dist", async () => {
    const folder = temporaryFolder();
    cpSync("package.json", join(folder, "package.json"));
    mkdirSync(join(folder, "dist"));
    await promisify(execFile)("npm", ["run", "prepare"], { cwd: folder });
    expect(existsSync(join(folder, "dist"))).toBe(true);
  });
});
