import { Kysely, PostgresDialect, sql } from "kysely";
import pg from "pg";
import { OdpError } from "../../model/errors.ts";
import type { Target } from "../target.ts";
import { createLedger, Ledger } from "./ledger.ts";
import { LockedTable } from "./locked-table.ts";
import { requireShortName, Table } from "./table.ts";

/** A deadlock, a statement that was cancelled or timed out, and a server that has become a standby. */
const passingStates = /^(40|55P03|57014|25006)/;

/** A table, named as `table` or `schema.table`. */
export class PostgresTarget implements Target<LockedTable> {
  readonly name: string;
  readonly #db: Kysely<unknown>;
  readonly #table: string;
  readonly #givenSchema: string | undefined;
  #schema: string | undefined;
  /** The pool's one connection, while it lives. */
  #connection: pg.PoolClient | undefined;

  constructor(url: string, name: string) {
    const dot = name.indexOf(".");
    const remedy = "Choose another --table.";
    this.name = name;
    this.#table = requireShortName(name.slice(dot + 1), remedy);
    this.#givenSchema = dot < 0 ? undefined : requireShortName(name.slice(0, dot), remedy);
    const settings = { max: 1, idleTimeoutMillis: 0, keepAlive: true, connectionTimeoutMillis: 10_000 };
    const pool = new pg.Pool({ connectionString: url, fallback_application_name: "odp load", ...settings });
    // pg reports a lost connection as an event, and an unheard one ends the process.
    pool.on("error", () => {});
    pool.on("connect", (connection) => {
      this.#connection = connection;
      connection.on("error", () => {
        if (this.#connection === connection) this.#connection = undefined;
      });
    });
    this.#db = new Kysely({ dialect: new PostgresDialect({ pool }) });
  }

  async locked<Result>(work: (target: LockedTable) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    // Ending the connection gives up a wait for the lock, and takes back whatever was begun.
    const hangUp = (): void => void this.#connection?.end();
    signal?.addEventListener("abort", hangUp);
    try {
      this.#schema ??= await this.#transaction((trx) => this.#prepare(trx));
      return await this.#transaction(async (trx) => {
        const table = new Table(trx, this.#schema!, this.#table);
        // The keepalives free the lock of a machine that vanished, and a deferred constraint would not name its row.
        await sql`
          set local tcp_keepalives_idle = 30; set local tcp_keepalives_interval = 5;
          set local idle_in_transaction_session_timeout = 0; set constraints all immediate`.execute(trx);
        await sql`select pg_advisory_xact_lock(hashtextextended(${`odp load ${table.schema}.${table.name}`}, 0))`.execute(
          trx,
        );
        return work(new LockedTable(trx, this.#connection!, table, await new Ledger(trx, table).standing()));
      });
    } catch (error) {
      signal?.throwIfAborted();
      this.#schema = undefined;
      throw this.#explained(error as Error);
    } finally {
      signal?.removeEventListener("abort", hangUp);
    }
  }

  close(): Promise<void> {
    return this.#db.destroy();
  }

  /** Whatever the server's default level is, a loader must read what was committed while it waited for the lock. */
  #transaction<Result>(work: (trx: Kysely<unknown>) => Promise<Result>): Promise<Result> {
    return this.#db.transaction().setIsolationLevel("read committed").execute(work);
  }

  /** Finds the table's schema as SQL would, and sees to the ledger there. */
  async #prepare(trx: Kysely<unknown>): Promise<string> {
    const { rows } = await sql<{ schema: string | null; version: number }>`
      select current_setting('server_version_num')::int as version, coalesce(${this.#givenSchema ?? null}, (
        select nspname from pg_class join pg_namespace on relnamespace = pg_namespace.oid
        where pg_class.oid = to_regclass(quote_ident(${this.#table}))), current_schema()) as schema`.execute(trx);
    const { schema, version } = rows[0]!;
    if (version < 150_000) throw new OdpError("invalid-request", "The target must be Postgres 15 or later.");
    if (schema === null)
      throw new OdpError("invalid-request", "The search path is empty. Give --table as schema.table.");
    if (!(await new Table(trx, schema, "odp_load_targets").exists())) await createLedger(trx, schema);
    return schema;
  }

  #explained(error: NodeJS.ErrnoException): Error {
    if (error.code === "ERR_INVALID_URL") {
      return new OdpError("invalid-request", "--to is not a valid address. Percent-encode any odd character in it.");
    }
    const refused = error instanceof pg.DatabaseError;
    if (!this.#connection || (refused && passingStates.test(error.code ?? ""))) {
      return new OdpError(
        "database-unavailable",
        `The target's database is not available: ${error.message || error.code}.`,
      );
    }
    return refused ? new Error(`The target's database refused: ${error.message}. Nothing was changed.`) : error;
  }
}
