import pg from "pg";
import { defaultPoolSize, type ExternalEngine } from "./engine.ts";

/** A server that someone else runs. `pool_size` in the URL's query sets how many connections the service may hold. */
export function openExternalEngine(databaseUrl: string, origin = "DATABASE_URL"): ExternalEngine {
  const connection = { connectionString: databaseUrl };
  const { user, host, port, database } = parse(connection, origin);
  const poolSize = Number(new URLSearchParams(databaseUrl.split("?")[1]).get("pool_size") ?? defaultPoolSize);
  if (!Number.isInteger(poolSize) || poolSize < 1) throw new Error(`pool_size in ${origin} must be 1 or more.`);
  return {
    kind: "external",
    connection,
    poolSize,
    description: `Postgres at ${host}:${port}, database ${database}, user ${user}`,
    brandNew: false,
    folder: undefined,
    stop: async () => {},
  };
}

function parse(connection: { connectionString: string }, origin: string): pg.Client {
  // The URL is never repeated, as it may hold a password.
  const advice = `${origin} must look like postgresql://user:password@host:5432/database, with special characters percent-encoded.`;
  if (!/^postgres(ql)?:\/\//.test(connection.connectionString)) throw new Error(advice);
  try {
    return new pg.Client(connection);
  } catch (error) {
    throw error instanceof TypeError ? new Error(advice) : error;
  }
}
