import { randomBytes } from "node:crypto";
import pg from "pg";
import { inject } from "vitest";
import { defaultPoolSize } from "../../src/db/engines/engine.ts";
import { openEngine } from "../../src/db/engines/open-engine.ts";

export interface TestDatabase {
  /** For pg, and for the DATABASE_URL of a child process. */
  url: string;
  poolSize: number;
  drop(): Promise<void>;
}

const serverUrl = inject("serverUrl");

/** False on PGlite, whose single backend cannot run two transactions at once. */
export const hasConcurrency = serverUrl !== undefined;

/** An empty database. Whatever starts on it migrates it. */
export async function createTestDatabase(): Promise<TestDatabase> {
  if (serverUrl === undefined) {
    const engine = await openEngine({ ephemeral: true, engine: "pglite" });
    return { url: `${engine.connection.connectionString}&pool_size=1`, poolSize: 1, drop: engine.stop };
  }
  const name = `odp_test_${randomBytes(6).toString("hex")}`;
  await queryOnce(serverUrl, `create database ${name}`);
  return {
    url: serverUrl.replace(/^([^/]*\/\/[^/?]*)[^?]*/, `$1/${name}`),
    poolSize: defaultPoolSize,
    drop: async () => void (await queryOnce(serverUrl, `drop database if exists ${name} with (force)`)),
  };
}

/** Runs one statement on a connection of its own. */
export async function queryOnce(connection: string | pg.ClientConfig, statement: string, values?: unknown[]) {
  const client = new pg.Client(connection);
  await client.connect();
  try {
    return (await client.query(statement, values)).rows;
  } finally {
    await client.end();
  }
}
