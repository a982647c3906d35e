import { randomBytes } from "node:crypto";
import { inject } from "vitest";
import { defaultPoolSize } from "../../src/db/engines/engine.ts";
import { openEngine } from "../../src/db/engines/open-engine.ts";
import { createDatabase } from "./create-database.ts";

export { queryOnce } from "./create-database.ts";

export interface TestDatabase {
  /** For pg, and for the DATABASE_URL of a child process. */
  url: string;
  poolSize: number;
  drop(): Promise<void>;
}

const serverUrl = inject("serverUrl");

/** False on PGlite, whose single backend cannot run two transactions at once. */
export const hasConcurrency = serverUrl !== undefined;

/** An empty database. Whatever starts on it migrates it. If the server is a Citus coordinator, so is this, unless `plain`. */
export async function createTestDatabase({ plain = false } = {}): Promise<TestDatabase> {
  if (serverUrl === undefined) {
    const engine = await openEngine({ ephemeral: true, engine: "pglite" });
    return { url: `${engine.connection.connectionString}&pool_size=1`, poolSize: 1, drop: engine.stop };
  }
  const name = `odp_test_${randomBytes(6).toString("hex")}`;
  return { poolSize: defaultPoolSize, ...(await createDatabase(serverUrl, name, plain)) };
}
