import { Kysely, PostgresDialect } from "kysely";
import pg from "pg";
import type { Logger } from "../model/logger.ts";
import type { Tables } from "./tables.ts";

/** The service keeps to a schema of its own. Every statement names it, as PgBouncer keeps no search path. */
export const schema = "odp";

/** The pool or a transaction. */
export type Sql = Kysely<Tables>;

export interface DatabaseOptions {
  connection: pg.ClientConfig;
  poolSize: number;
  log: Logger;
}

/**
 * Three rules keep slow clients from starving the pool, and a pool of one from deadlocking:
 * never ask for a connection while holding one, hold none while waiting on an HTTP client,
 * and treat NOTIFY as a hint on top of polling.
 */
export class Database {
  readonly sql: Sql;
  readonly pool: pg.Pool;
  readonly options: DatabaseOptions;

  constructor(options: DatabaseOptions) {
    this.options = options;
    const types = new pg.TypeOverrides();
    // Positions, ids and TSNs all stay below 2^53.
    types.setTypeParser(pg.types.builtins.INT8, Number);
    this.pool = new pg.Pool({ ...options.connection, types, max: options.poolSize, keepAlive: true });
    // pg reports a lost connection as an event, idle or not, and an unheard one ends the process.
    this.pool.on("error", (error) =>
      options.log.warn({ cause: error.message }, "an idle database connection was lost"),
    );
    this.pool.on("connect", (client) => client.on("error", () => {}));
    this.sql = new Kysely<Tables>({ dialect: new PostgresDialect({ pool: this.pool }) }).withSchema(schema);
  }

  close(): Promise<void> {
    return this.pool.end();
  }
}
