import { sql } from "kysely";
import type { DataSource } from "../../../core/model/datasource.ts";
import { hasRowIds } from "../../../core/model/source-settings.ts";
import { textArray } from "../../../store/db/binary-values.ts";
import type { Database, Sql } from "../../../store/db/database.ts";
import { passTables } from "../../extraction-lease.ts";
import type { Fragment } from "../../table/column-sql.ts";
import { splitRowId } from "../../table/row-ids.ts";
import type { Visibility } from "../source-transactions.ts";
import type { Tuple, TupleEncoder } from "../stream/tuple.ts";
import type { TableChange } from "../write/change-reader.ts";

export interface RowCount {
  copies: number;
  /** A change that the snapshot does not show has been stored for it. */
  isNewer: boolean;
}

/**
 * What a read under one snapshot has met so far, and what the log has changed since that snapshot. A table with a key
 * has a count for each key. One without has a count for each digest: the rows that were read, plus the newer inserts,
 * less the newer deletes. At the end, the state must hold just what is counted.
 */
export class RowCounts {
  /** Keeps the counts of a read apart from those of one that was given up. */
  readonly pass: number;
  readonly #source: DataSource;
  readonly #snapshot: number;
  readonly #shows: Promise<Visibility | undefined>;

  /** Both numbers are tokens. They differ once the read has gone on under a later snapshot. */
  constructor(source: DataSource, pass: number, snapshot: number, shows: Promise<Visibility>) {
    this.pass = pass;
    this.#source = source;
    this.#snapshot = snapshot;
    this.#shows = shows.catch(() => undefined);
  }

  /** Belongs in the transaction that stores the changes, whose rows must have their ids. */
  async noteChanges(trx: Sql, encoder: TupleEncoder, changes: TableChange[]): Promise<void> {
    const shows = await this.#shows;
    const net = new Map<string, number>();
    const note = (tuple: Tuple | undefined, step: number): void => {
      if (tuple === undefined) return;
      const key = countedKey(this.#source, encoder.keyOf(tuple));
      net.set(key, (net.get(key) ?? 0) + (hasRowIds(this.#source.definition) ? step : 0));
    };
    for (const { xid, old, row } of changes) {
      if (!shows || shows(xid)) continue;
      note(old, -1);
      note(row, 1);
    }
    if (net.size > 0) await this.add(trx, net, true);
  }

  /** Gives the new totals. */
  async add(trx: Sql, copies: Map<string, number>, isNewer: boolean): Promise<Map<string, RowCount>> {
    const given = sql`unnest(${`{${[...copies.values()]}}`}::integer[])`;
    const { rows } = await sql<RowCount & { key: string }>`
      insert into odp.log_counts as known (datasource_id, pass, key, copies, snapshot, newer_copies)
      select ${this.#source.id}::integer, ${this.pass}::bigint, unnest(${textArray([...copies.keys()])}),
             ${isNewer ? sql`0, ${this.#snapshot}::bigint, ${given}` : sql`${given}, null, 0`}
      on conflict (datasource_id, pass, key) do update
        set copies = known.copies + excluded.copies, snapshot = coalesce(excluded.snapshot, known.snapshot),
            newer_copies = ${this.#newerCopies} + excluded.newer_copies
      returning key, copies + ${this.#newerCopies} as copies, ${this.#isNewer} as "isNewer"`.execute(trx);
    return new Map(rows.map((row) => [row.key, row]));
  }

  /** The copies of those keys that are counted. */
  async lookUp(trx: Sql, keys: string[]): Promise<Map<string, number>> {
    const { rows } = await sql<{ key: string; copies: number }>`
      select key, copies + ${this.#newerCopies} as copies from odp.log_counts as known
      where datasource_id = ${this.#source.id} and pass = ${this.pass} and key = any(${textArray(keys)})
        and (copies > 0 or ${this.#isNewer})`.execute(trx);
    return new Map(rows.map(({ key, copies }) => [key, copies]));
  }

  /** Removes all that is kept of the passes before this one, or up to it. */
  async clear(db: Database, passes: "<" | "<="): Promise<void> {
    for (const table of passTables) {
      const rows = db.sql.deleteFrom(table).where("datasource_id", "=", this.#source.id);
      await db.longWrites(() => rows.where("pass", passes, this.pass).execute());
    }
  }

  /** Changes that were noted for an earlier snapshot count no more, since this one shows them. */
  get #isNewer(): Fragment {
    return sql`known.snapshot is not distinct from ${this.#snapshot}::bigint`;
  }

  get #newerCopies(): Fragment {
    return sql`case when ${this.#isNewer} then known.newer_copies else 0 end`;
  }
}

/** What a stored key is counted under. */
export function countedKey({ definition }: DataSource, stored: string): string {
  return hasRowIds(definition) ? splitRowId(stored).digest : stored;
}
