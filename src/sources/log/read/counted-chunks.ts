import { sql } from "kysely";
import type { DataSource } from "../../../core/model/datasource.ts";
import { hasRowIds } from "../../../core/model/source-settings.ts";
import { textArray } from "../../../store/db/binary-values.ts";
import type { Sql } from "../../../store/db/database.ts";
import type { Fragment } from "../../table/column-sql.ts";
import type { CapturedTable } from "../tables/captured-table.ts";
import type { TableChange } from "../write/change-reader.ts";
import { type Pages, splitVersion } from "./page-reader.ts";
import { countedKey } from "./row-counts.ts";

export interface CountedRow {
  /** See `PageChunk.versions`. */
  version: string;
  /** What it is counted under. */
  key: string;
}

export interface CountedChunk {
  number: number;
  /** A foreign table has none. */
  pages: Pages | null;
  rows: CountedRow[];
}

/**
 * The rows that a pass has counted, by the places where it met them. A snapshot ends with its session, so a read that was
 * broken off goes on under another. These tell which rows are no longer there, and which are new.
 */
export class CountedChunks {
  readonly #source: DataSource;
  readonly #pass: number;

  constructor(source: DataSource, pass: number) {
    this.#source = source;
    this.#pass = pass;
  }

  /** They are numbered from 0, without gaps. */
  async find(db: Sql, number: number): Promise<CountedChunk | undefined> {
    const { rows } = await sql<{ pages: Pages | null; rows: string }>`
      select pages, rows from odp.log_chunks where ${this.#isOwn} and number = ${number}`.execute(db);
    if (!rows[0]) return undefined;
    const lines = rows[0].rows.split("\n").slice(0, -1).map(splitVersion);
    return { number, pages: rows[0].pages, rows: lines.map(([version, key]) => ({ version, key })) };
  }

  /** A chunk that exists gets these rows besides its own. */
  async add(trx: Sql, { number, pages, rows }: CountedChunk): Promise<void> {
    await sql`
      insert into odp.log_chunks as known
      values (${this.#source.id}, ${this.#pass}, ${number}, ${pages && JSON.stringify(pages)}, ${linesOf(rows)})
      on conflict (datasource_id, pass, number) do update set rows = known.rows || excluded.rows`.execute(trx);
  }

  async keepOnly(trx: Sql, number: number, rows: CountedRow[]): Promise<void> {
    await sql`update odp.log_chunks set rows = ${linesOf(rows)} where ${this.#isOwn} and number = ${number}`.execute(
      trx,
    );
  }

  /** Those of their keys that `noteOvertaken` has noted. */
  async overtakenAmong(db: Sql, counted: CountedRow[]): Promise<Set<string>> {
    const keys = textArray(counted.map(({ key }) => key));
    const { rows } = await sql<{ key: string }>`
      select key from odp.log_overtaken where ${this.#isOwn} and key = any(${keys})`.execute(db);
    return new Set(rows.map(({ key }) => key));
  }

  get #isOwn(): Fragment {
    return sql`datasource_id = ${this.#source.id} and pass = ${this.#pass}`;
  }
}

function linesOf(rows: CountedRow[]): string {
  return rows.map(({ version, key }) => `${version}\t${key}\n`).join("");
}

/**
 * A row may be unchanged in the table and yet be gone from the state, as when the log deletes its equal that was not
 * read yet. So the rows of these keys are read again. It belongs in each transaction that stores changes, also while no
 * snapshot is held.
 */
export async function noteOvertaken(
  trx: Sql,
  { source, pass, reader }: CapturedTable,
  changes: TableChange[],
): Promise<void> {
  if (pass === undefined) return;
  const tuples = changes.flatMap(({ old, row }) => (hasRowIds(source.definition) ? [old] : [old, row]));
  const keys = tuples.flatMap((tuple) => (tuple === undefined ? [] : countedKey(source, reader!.encoder.keyOf(tuple))));
  if (keys.length === 0) return;
  await sql`
    insert into odp.log_overtaken select ${source.id}::integer, ${pass}::bigint, unnest(${textArray(keys)})
    on conflict do nothing`.execute(trx);
}
