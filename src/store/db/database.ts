import {
  CompiledQuery,
  type DatabaseConnection,
  type Driver,
  Kysely,
  PostgresDialect,
  type PostgresDialectConfig,
  PostgresDriver,
  type TransactionSettings,
} from "kysely";
import type { LimitFunction } from "p-limit";
import pLimit from "p-limit";
import pg from "pg";
import type { Logger } from "../../core/logger.ts";
import { type ConnectionConfig, createPool, PostgresClient } from "../postgres/client.ts";
import { repeat } from "./background-work.ts";
import { isUnreachable, translateDatabaseError } from "./database-errors.ts";
import type { Tables } from "./tables.ts";

/** The service keeps to a schema of its own. Every statement names it, as PgBouncer keeps no search path. */
export const schema = "odp";

/** The pool or a transaction. */
export type Sql = Kysely<Tables>;

interface DatabaseOptions {
  connection: ConnectionConfig;
  poolSize: number;
  log: Logger;
  /** For a source, which may well be a standby. */
  mayBeReadOnly?: boolean;
  /** How long the server may take to accept a connection before it counts as down. */
  connectTimeoutMs?: number;
}

const defaultConnectTimeoutMs = 10_000;
const poolWaitMs = 120_000;
const shareOfEachLimit = 0.3;

/**
 * Three rules keep slow clients from starving the pool, and a pool of one from deadlocking:
 * never ask for a connection while holding one, hold none while waiting on an HTTP client,
 * and treat NOTIFY as a hint on top of polling.
 */
export class Database {
  readonly sql: Sql;
  readonly pool: pg.Pool;
  readonly options: DatabaseOptions;
  /** Work that holds a connection for long runs under one of these limits, so that short calls always find a free one. */
  readonly longReads: LimitFunction;
  readonly longWrites: LimitFunction;
  /** Limits the batches of readers. With many readers, a heartbeat would otherwise wait too long for a connection. */
  readonly batchReads: LimitFunction;
  readonly #clientConfig: ConnectionConfig;
  readonly #stopWatching: (() => void) | undefined;

  constructor(options: DatabaseOptions) {
    this.options = options;
    const { connection, poolSize, log, connectTimeoutMs = defaultConnectTimeoutMs } = options;
    const share = Math.ceil(poolSize * shareOfEachLimit);
    [this.longReads, this.longWrites, this.batchReads] = [pLimit(share), pLimit(share), pLimit(share)];
    const types = new pg.TypeOverrides();
    // Positions, ids and TSNs all stay below 2^53.
    types.setTypeParser(pg.types.builtins.INT8, Number);
    // A pool of one is PGlite, which shares this process: it can be slow, but it cannot vanish.
    const isRemote = poolSize > 1;
    const clientConfig = {
      fallback_application_name: "odp-provider",
      ...connection,
      types,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      connectionTimeoutMillis: isRemote ? connectTimeoutMs : poolWaitMs,
    };
    this.#clientConfig = clientConfig;
    const poolOptions = {
      max: poolSize,
      // The pool would apply one limit both to connecting and to waiting for a free connection.
      connectionTimeoutMillis: poolWaitMs,
      // A new backend starts with cold caches, which a caller who comes every few seconds would pay for each time.
      idleTimeoutMillis: 300_000,
    };
    this.pool = createPool(clientConfig, poolOptions, !options.mayBeReadOnly);
    this.pool.on("error", (error) => log.warn({ cause: error.message }, "an idle database connection was lost"));
    if (isRemote) this.#stopWatching = watchConnections(this.pool, () => this.newClient(), connectTimeoutMs / 2, log);
    const Dialect = isRemote ? GuardedDialect : PostgresDialect;
    this.sql = new Kysely<Tables>({ dialect: new Dialect({ pool: this.pool }) }).withSchema(schema);
  }

  /** A client outside the pool, with the pool's settings. It is not connected yet. */
  newClient(config?: pg.ClientConfig): pg.Client {
    return new PostgresClient({ ...this.#clientConfig, ...config });
  }

  async closeIdle(): Promise<void> {
    for (let left = this.pool.idleCount; left > 0 && this.pool.idleCount > 0; left--)
      (await this.pool.connect()).release(true);
  }

  async close(): Promise<void> {
    await this.pool.end();
    this.#stopWatching?.();
  }
}

const idleTransactionLimit = "60s";

/**
 * Has the server end a transaction whose instance has stalled, which would otherwise keep a queue locked for everyone.
 * The limit is set per transaction, in the same round trip as BEGIN, because PgBouncer keeps no session settings.
 */
class GuardedDialect extends PostgresDialect {
  readonly #config: PostgresDialectConfig;

  constructor(config: PostgresDialectConfig) {
    super(config);
    this.#config = config;
  }

  override createDriver(): Driver {
    return new GuardedDriver(this.#config);
  }
}

class GuardedDriver extends PostgresDriver {
  override async beginTransaction(connection: DatabaseConnection, settings: TransactionSettings): Promise<void> {
    // Writers rely on reading what was committed before they got the lock, whatever the server's default level is.
    const { isolationLevel = "read committed", accessMode = "" } = settings;
    const begin = `begin isolation level ${isolationLevel} ${accessMode}`;
    // A snapshot locks no queue, and may have to wait for a slow source.
    const limit = isolationLevel === "read committed" ? idleTransactionLimit : "0";
    await connection.executeQuery(
      CompiledQuery.raw(`${begin}; set local idle_in_transaction_session_timeout = '${limit}'`),
    );
  }

  /** A lost connection has rolled back by itself. Kysely would throw that in place of what went wrong first. */
  override async rollbackTransaction(connection: Parameters<PostgresDriver["rollbackTransaction"]>[0]): Promise<void> {
    await super.rollbackTransaction(connection).catch((error) => {
      if (!translateDatabaseError(error)) throw error;
    });
  }
}

/**
 * A server that freezes or drops off the network closes no socket, so its queries would wait for ever.
 * A time limit on queries would also cut off honest long ones. Instead, while a connection stays busy,
 * this checks that the server still accepts a new one, and breaks the busy ones if it does not.
 * Returns the way to stop it.
 */
function watchConnections(pool: pg.Pool, newClient: () => pg.Client, intervalMs: number, log: Logger): () => void {
  const busySince = new Map<pg.PoolClient, number>();
  pool.on("acquire", (client) => busySince.set(client, performance.now()));
  pool.on("release", (_error, client) => busySince.delete(client));
  const overdue = (): pg.PoolClient[] =>
    [...busySince].filter(([, since]) => performance.now() - since >= intervalMs).map(([client]) => client);

  return repeat(intervalMs, log, "watching the database connections", async () => {
    if (overdue().length === 0 || (await answers(newClient()))) return;
    for (const client of overdue()) client.connection.stream.destroy();
  });
}

async function answers(probe: pg.Client): Promise<boolean> {
  try {
    await probe.connect();
    void probe.end();
    return true;
  } catch (error) {
    // A refusal, such as "too many connections", is a sign of life.
    return !isUnreachable(error as Error);
  }
}

/** Calls one of the migrations' functions. For a small commit, the query builder would cost as much as reading the post. */
export async function callFunction<Result>(db: Sql, name: string, parameters: unknown[]): Promise<Result> {
  const text = `select ${schema}.${name}(${parameters.map((_, index) => `$${index + 1}`).join()}) as result`;
  const { rows } = await db.executeQuery<{ result: Result }>(CompiledQuery.raw(text, parameters));
  return rows[0]!.result;
}

const intervalMs = 60_000;

/** PGlite has no background processes, so dead rows and its write-ahead log would pile up. Returns the way to stop. */
export function startPgliteUpkeep({ pool, options: { log } }: Database): () => void {
  return repeat(intervalMs, log, "the upkeep of PGlite", async () => {
    await pool.query("vacuum");
    await pool.query("checkpoint");
  });
}
