import { sql } from "kysely";
import { copyRows, postgresEncoder } from "../../core/lines/postgres-rows.ts";
import { wholeLines } from "../../core/lines/whole-lines.ts";
import type { Column, DataSource } from "../../core/model/datasource.ts";
import { OdpError } from "../../core/model/errors.ts";
import { limits } from "../../core/model/limits.ts";
import { type Posting, postingsPerBatch, rowTooLarge } from "../../core/model/posting.ts";
import { LostNulls, RowErrors } from "../../core/model/row-errors.ts";
import type { TableSource } from "../../core/model/source-settings.ts";
import { definitionChanged } from "../../store/catalog/catalog.ts";
import type { SourceSession } from "../connections/source-session.ts";
import type { ReadContext, ReadOptions } from "../extractor.ts";
import type { Sources } from "../sources.ts";
import type { Binding, Fragment } from "./column-sql.ts";
import { fitsColumns, followColumns } from "./follow-table.ts";
import { bind, connectionOf, openRelation, type Relation } from "./relation.ts";
import { selectionSql } from "./selection-sql.ts";

/** A capture from the log changes the definition itself, at the place in the log where the columns changed. */
export function followsOnReading({ delta }: TableSource): boolean {
  return delta?.method !== "log";
}

/**
 * Starts a read-only transaction, and describes the table in it. The caller closes its session.
 * If the fields had to follow the table, it throws "definition-changed", and the call is made again with the new ones.
 */
export async function openTable(
  sources: Sources,
  source: DataSource,
  spec: TableSource,
  context: Pick<ReadContext, "signal" | "log">,
): Promise<OpenTable> {
  const { signal, log } = context;
  const { session, relation } = await openRelation(await connectionOf(sources, spec), spec, signal);
  if (!followsOnReading(spec) || fitsColumns(source, relation)) return { session, source, log, relation };
  await session.close();
  if ((await followColumns(sources, source, signal)) !== source) throw definitionChanged(source);
  return openTable(sources, source, spec, context);
}

/** A relation within the transaction that described it. */
export interface OpenTable {
  session: SourceSession;
  source: DataSource;
  relation: Relation;
  /** Hears of NULLs that became initial values. */
  log?: ReadContext["log"];
}

export function readSelected(
  table: OpenTable,
  { predicate, columns, packageSize }: ReadOptions,
): AsyncGenerator<Posting[]> {
  const { source, relation } = table;
  const where = selectionSql(source, predicate, (field) => bind(relation, source.column(field)));
  return readPostings(table, columns, sql`${relation.from} as source where ${where}`, packageSize);
}

/** Reads `from`, which names its rows `source`, and fails at the first batch that has a bad value. */
export async function* readPostings(
  table: OpenTable,
  columns: Column[],
  from: Fragment,
  packageSize: number,
): AsyncGenerator<Posting[]> {
  const bindings = bindSlots(table, columns);
  const [errors, lost] = [new RowErrors("row"), new LostNulls()];
  const encode = postgresEncoder(table.source, bindings, errors, lost);
  let at = 0;
  for await (const rows of readRows(table, bindings, from, packageSize)) {
    const postings = rows.map((row) => encode(row, ++at));
    errors.throwIfAny();
    yield postings as Posting[];
  }
  const warning = lost.warning("the source");
  if (warning) table.log?.("warning", warning);
}

/** What feeds each slot, if its field is among `columns`. */
export function bindSlots(
  { source, relation }: Pick<OpenTable, "source" | "relation">,
  columns: Column[],
): (Binding | undefined)[] {
  return source.slots.map((column) => (columns.includes(column) ? bind(relation, column) : undefined));
}

/** Gives each row as a `PostgresRowEncoder` takes it. */
export async function* readRows(
  { session, relation }: OpenTable,
  bindings: (Binding | undefined)[],
  from: Fragment,
  packageSize: number,
): AsyncGenerator<string[]> {
  const size = Math.min(packageSize, postingsPerBatch);
  const values = bindings.map((binding) => binding?.value ?? sql`null`);
  const refuseEndless = (bytes: number): void => {
    if (bytes > 2 * limits.rowBytes) throw new OdpError("limit-exceeded", `A row of ${relation.title} ${rowTooLarge}.`);
  };
  for await (const piece of wholeLines(session.copy(sql`select ${sql.join(values)} from ${from}`), refuseEndless)) {
    const rows = copyRows(piece);
    for (let first = 0; first < rows.length; first += size) yield rows.slice(first, first + size);
  }
}
