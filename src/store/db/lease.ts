import { type RawBuilder, type Selectable, sql, type UpdateObject } from "kysely";
import { OdpError } from "../../core/model/errors.ts";
import { whileRepeating } from "./background-work.ts";
import type { Database, Sql } from "./database.ts";
import type { Tables } from "./tables.ts";

// A lease gives long work to one instance at a time. It is kept in the row that stands for the work: a heartbeat, and
// a token that no later holder can have. Another instance may take over once the heartbeat is stale. From then on the
// token fences off the old holder, which may only have stalled.

type LeasedTable = "requests" | "extractions" | "log_captures" | "scheduled_jobs" | "instances";
type Values<Table extends LeasedTable> = UpdateObject<Tables, Table>;

export const beatMilliseconds = 1000;

/** The one clock that all instances share. */
export const databaseNow: RawBuilder<Date> = sql`clock_timestamp()`;

export const heartbeat = { heartbeat_at: databaseNow };

export const newToken = sql<number>`nextval('odp.extraction_leases')`;

/** A number that is greater than every token so far. */
export async function nextToken(db: Sql): Promise<number> {
  return (await sql<{ token: number }>`select ${newToken} as token`.execute(db)).rows[0]!.token;
}

/** Takes a lease when written to a row that is not held. Requests and instances need none, as their ids are their tokens. */
export const newLease = { lease: newToken, ...heartbeat };

/** A condition on a leased row. `table` is for an upsert, where the column's name alone is ambiguous. */
export function isHeld(table?: LeasedTable): RawBuilder<boolean> {
  const column = sql.raw(table ? `${table}.heartbeat_at` : "heartbeat_at");
  return sql`coalesce(${column} >= clock_timestamp() - interval '8 seconds', false)`;
}

export function isFree(table?: LeasedTable): RawBuilder<boolean> {
  return sql`not ${isHeld(table)}`;
}

/** The work was taken over, cancelled or removed. */
export class LeaseLost extends OdpError {}

interface Terms {
  /** True of the leased rows for as long as they are the holder's. */
  fence: RawBuilder<boolean>;
  /** How many rows that is. The lease is lost if one of them is. */
  rows?: number;
  lost(): LeaseLost;
}

export class Lease<Table extends LeasedTable> {
  readonly #table: Table;
  readonly #terms: Terms;

  constructor(table: Table, terms: Terms) {
    this.#table = table;
    this.#terms = terms;
  }

  /**
   * Writes a heartbeat and the values, or throws LeaseLost. Call it in every transaction that stores the work's results,
   * so that a holder that was taken over can commit nothing.
   */
  async renew(db: Pick<Sql, "updateTable">, values?: Values<Table>): Promise<Selectable<Tables[Table]>> {
    const { fence, rows = 1, lost } = this.#terms;
    const renewed = await db
      .updateTable(this.#table as LeasedTable)
      .set({ ...heartbeat, ...(values as object) })
      .where(fence)
      .where("heartbeat_at", "is not", null)
      .returningAll()
      .execute();
    if (renewed.length < rows) throw lost();
    return renewed[0] as Selectable<Tables[Table]>;
  }

  /** Lets the next holder start at once. Like `renew`, it throws if the lease is lost. */
  async release(db: Pick<Sql, "updateTable">, values?: Values<Table>): Promise<void> {
    await this.renew(db, { ...values, heartbeat_at: null } as object as Values<Table>);
  }

  /**
   * Renews the lease while `work` runs, and aborts `stop` if it is lost. `beat` may renew it with values of its own.
   * The work never waits for a beat, so a pool of one cannot deadlock.
   */
  hold<Result>(
    db: Database,
    stop: AbortController,
    work: () => Promise<Result>,
    beat = (): Promise<unknown> => this.renew(db.sql),
  ): Promise<Result> {
    // A beat that fails for another reason only lets the work look dead. If it is taken over, its own commit finds out.
    const round = (): Promise<unknown> =>
      beat().catch((error) => (error instanceof LeaseLost ? stop.abort(error) : Promise.reject(error)));
    return whileRepeating(beatMilliseconds, db.options.log, "a heartbeat", round, work);
  }
}
