/// <reference path="./pgpass.d.ts" />
import { existsSync, readFileSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import pgpass from "pgpass";
import { type ConnectionConfig, sessionKinds } from "./client.ts";
import { type Parameters, readParameters } from "./connection-parameters.ts";

const socketFolders = ["/var/run/postgresql", "/tmp"];

/**
 * Reads a URL as libpq does, so that what works with psql works here, or is refused by name. Left to itself, pg ignores
 * parameters, checks the certificate under every sslmode, and takes the user from $USER. `origin` names the URL in errors.
 */
export function parseConnectionUrl(url: string, origin: string, env = process.env): ConnectionConfig {
  const given = readParameters(url, origin, env);
  const port = Number(given.port ?? 5432);
  const socketFolder = (): string | undefined => socketFolders.find((dir) => existsSync(`${dir}/.s.PGSQL.${port}`));
  const host = given.host ?? given.hostaddr ?? socketFolder() ?? "localhost";
  const user = given.user ?? userInfo().username;
  const database = given.dbname ?? user;
  const login = { host: socketFolders.includes(host) ? "localhost" : host, port, database, user };
  const fromFile = (): Promise<string> =>
    new Promise((resolve, reject) => {
      const missing = "the server asks for a password. Put it in ~/.pgpass, PGPASSWORD or the URL";
      pgpass(login, (password) => (password === undefined ? reject(new Error(missing)) : resolve(password)));
    });
  const address = given.hostaddr ?? host;
  const [ssl, secondSsl] = address.startsWith("/") ? [false] : tlsAttempts(given, env, origin);
  const number = (text: string | undefined, factor = 1): number | undefined =>
    text === undefined ? undefined : Number(text) * factor;
  const optional: ConnectionConfig = {
    options: given.options,
    application_name: given.application_name,
    fallback_application_name: given.fallback_application_name,
    connectionTimeoutMillis: number(given.connect_timeout, 1000),
    keepAlive: given.keepalives === undefined ? undefined : given.keepalives === "1",
    keepAliveInitialDelayMillis: number(given.keepalives_idle, 1000),
    statement_timeout: number(given.statement_timeout),
    lock_timeout: number(given.lock_timeout),
    idle_in_transaction_session_timeout: number(given.idle_in_transaction_session_timeout),
  };
  return {
    ...Object.fromEntries(Object.entries(optional).filter(([, value]) => value !== undefined)),
    host: address,
    port,
    user,
    database,
    password: given.password ?? fromFile,
    ssl,
    secondSsl,
    enableChannelBinding: given.channel_binding === "prefer" || given.channel_binding === "require",
    needsChannelBinding: given.channel_binding === "require",
    sessionKind: sessionKinds.find((kind) => kind === given.target_session_attrs),
  };
}

type Tls = ConnectionOptions | false;

/** The ways to connect that libpq's `sslmode` allows, in the order to try them. */
function tlsAttempts(given: Parameters, env: NodeJS.ProcessEnv, origin: string): [Tls, Tls?] {
  const file = (name: "sslrootcert" | "sslcert" | "sslkey", usual: string): string | undefined => {
    const usualPath = join(env.HOME ?? homedir(), ".postgresql", usual);
    const path = given[name] ?? (existsSync(usualPath) ? usualPath : undefined);
    return path && readFileSync(path, "utf8");
  };
  const trustsSystem = given.sslrootcert === "system";
  const mode = given.sslmode ?? (trustsSystem ? "verify-full" : "prefer");
  if (trustsSystem && mode !== "verify-full") throw new Error(`sslrootcert=system in ${origin} needs verify-full.`);
  if (mode === "disable") return [false];

  const ca = trustsSystem ? undefined : file("sslrootcert", "root.crt");
  if (mode === "verify-ca" && !ca) throw new Error(`sslmode=verify-ca in ${origin} needs sslrootcert=FILE.`);
  const tls: ConnectionOptions = {
    ca,
    cert: file("sslcert", "postgresql.crt"),
    key: file("sslkey", "postgresql.key"),
    passphrase: given.sslpassword,
    // With hostaddr, the host is only the name that the certificate must have.
    ...(given.hostaddr && given.host && { servername: given.host }),
    // A root certificate is checked under any mode, and the host name only under verify-full.
    ...(mode !== "verify-full" && { rejectUnauthorized: ca !== undefined, checkServerIdentity: () => undefined }),
  };
  if (mode === "allow") return [false, tls];
  return mode === "prefer" ? [tls, false] : [tls];
}
