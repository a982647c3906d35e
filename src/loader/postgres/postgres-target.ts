import { Kysely, PostgresDialect, sql } from "kysely";
import type pg from "pg";
import { textSettings } from "../../core/types/postgres-mapping.ts";
import { createPool } from "../../store/postgres/client.ts";
import { parseConnectionUrl } from "../../store/postgres/connection-url.ts";
import type { LockedTarget, Target } from "../target.ts";
import type { Transfer } from "../transfer.ts";
import { LockedDatabase, type Surroundings } from "./locked-database.ts";
import { lockTables, type Session } from "./session.ts";
import type { TableDestination } from "./table-destination.ts";
import { TableNames } from "./table-names.ts";
import { explained } from "./target-errors.ts";
import type { TableName } from "./target-table.ts";

const transactionSettings = [
  // Keepalives free the lock of a loader whose machine has vanished. A loader that is only waiting for rows must not
  // time out.
  "set local tcp_keepalives_idle = 30",
  "set local tcp_keepalives_interval = 5",
  "set local idle_in_transaction_session_timeout = 0",
  // A deferred constraint would fail the commit and not name its row.
  "set constraints all immediate",
  // By default the planner reads a whole table to find a few thousand keys, and compiles the statement for it.
  "set local random_page_cost = 1",
  "set local jit = off",
  // Values mean the same whatever the server is set to.
  "set local array_nulls = on",
  "set local xmloption = content",
  "set local standard_conforming_strings = on",
  ...Object.entries(textSettings).map(([name, value]) => `set local ${name} = '${value}'`),
].join("; ");

export class PostgresTarget implements Target<TableDestination> {
  readonly #db: Kysely<unknown>;
  #names = new TableNames();
  /** The pool's one connection, while it lives. */
  #connection: pg.PoolClient | undefined;

  constructor(url: string) {
    const settings = { fallback_application_name: "odp load", keepAlive: true, connectionTimeoutMillis: 10_000 };
    const target = { ...settings, ...parseConnectionUrl(url, "the target") };
    const pool = createPool(target, { max: 1, idleTimeoutMillis: 0 }, true);
    // pg reports a lost connection as an error event, which ends the process if it has no listener.
    pool.on("error", () => {});
    pool.on("connect", (connection) => {
      this.#connection = connection;
      connection.on("error", () => {
        if (this.#connection === connection) this.#connection = undefined;
      });
    });
    this.#db = new Kysely({ dialect: new PostgresDialect({ pool }) });
  }

  locked<Result>(
    transfers: Transfer[],
    work: (target: LockedTarget<TableDestination>) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const names = this.#names;
    const around: Surroundings = {
      transfers,
      names,
      explained: (error) => this.#explained(error),
      fill: (stage, table, signal) =>
        this.#interruptibly(signal, () => this.#inSession([table], (session) => stage.fill(session))),
    };
    return this.#interruptibly(signal, async () => {
      const unresolved = names.unresolved(transfers);
      if (unresolved.length > 0) await this.#transaction((db) => names.resolve(db, unresolved));
      const tables = transfers.map((transfer) => names.of(transfer));
      return this.#inSession(tables, (session) => work(new LockedDatabase(session, around)));
    });
  }

  /** Lets work read the target as it is at one moment, while loaders go on. */
  inSnapshot<Result>(
    work: (db: Kysely<unknown>, connection: pg.ClientBase) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const read = async (db: Kysely<unknown>): Promise<Result> => {
      await sql.raw(transactionSettings).execute(db);
      return work(db, this.#connection!);
    };
    return this.#interruptibly(signal, () => this.#db.transaction().setIsolationLevel("repeatable read").execute(read));
  }

  close(): Promise<void> {
    return this.#db.destroy();
  }

  async #interruptibly<Result>(signal: AbortSignal | undefined, work: () => Promise<Result>): Promise<Result> {
    // Ending the connection stops any wait for the lock, and rolls back the transaction.
    const hangUp = (): void => void this.#connection?.end();
    signal?.addEventListener("abort", hangUp);
    try {
      return await work();
    } catch (error) {
      signal?.throwIfAborted();
      this.#names = new TableNames();
      throw this.#explained(error as Error);
    } finally {
      signal?.removeEventListener("abort", hangUp);
    }
  }

  #inSession<Result>(tables: TableName[], work: (session: Session) => Promise<Result>): Promise<Result> {
    return this.#transaction(async (db) => {
      const begin = async (before = ""): Promise<void> => {
        await sql.raw(before + transactionSettings).execute(db);
        await lockTables(db, tables);
      };
      await begin();
      // A crash that takes such a commit back takes its record of progress too, so it need not wait for the disk.
      const commitAndGoOn = (): Promise<void> => begin("set local synchronous_commit = off; commit and chain; ");
      return work({ db, connection: this.#connection!, commitAndGoOn });
    });
  }

  /** Whatever the server's default level is, a loader must read what was committed while it waited for the lock. */
  #transaction<Result>(work: (db: Kysely<unknown>) => Promise<Result>): Promise<Result> {
    return this.#db.transaction().setIsolationLevel("read committed").execute(work);
  }

  #explained(error: Error): Error {
    return explained(error, this.#connection !== undefined);
  }
}
