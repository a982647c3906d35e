import { type RawBuilder, sql } from "kysely";
import type pg from "pg";
import { BookingRules } from "../booking/booking-rules.ts";
import type { RequestRows } from "../request-rows.ts";
import type { RowBatch } from "../row-batches.ts";
import type { Binding, Load } from "../target.ts";
import { copyBatch } from "./copy-snapshot.ts";
import { createTable } from "./create-table.ts";
import { incomingName } from "./incoming-rows.ts";
import { Statements } from "./statements.ts";
import { bindColumns, columnName, storedFields, type TableColumn } from "./table-columns.ts";
import { TargetTable } from "./target-table.ts";

// Holds a request's rows as text beside their table, to be booked or compared in one statement.

type Fragment = RawBuilder<unknown>;

export type Copier = (batch: RowBatch) => Promise<void>;

/** Adds batches to a table that has a column for each stored field. */
export async function copierInto(
  table: TargetTable,
  connection: pg.ClientBase,
  rows: RequestRows,
  binding: Omit<Binding, "fields">,
): Promise<Copier> {
  const bound = await bindColumns(table, rows.fields, { ...binding, fields: rows.fields });
  const statements = new Statements(table, bound, new BookingRules(rows.fields, "count"));
  return (batch) => copyBatch(connection, statements, rows, batch);
}

/** The rows of such a table of texts, as `incomingRows` would give them. */
export function textRows(holder: TargetTable, columns: TableColumn[]): Fragment {
  const values = columns.map((column) => sql`${sql.id(columnName(column.field))} as ${incomingName(column)}`);
  return sql`(select false as flagged, ${sql.join(values)}, 0 as place from ${holder.id}) as incoming`;
}

/** Runs work on the rows while they are in a temporary table. */
export async function withTextRows<Result>(
  { table, columns }: Statements,
  connection: pg.ClientBase,
  { rows, binding }: Pick<Load, "rows" | "binding">,
  work: (incoming: Fragment) => Promise<Result>,
): Promise<Result> {
  const holder = new TargetTable(table.db, "pg_temp", "odp_load_texts");
  await createTable(holder, storedFields(rows.fields, binding.rowIds), () => "text");
  const copy = await copierInto(holder, connection, rows, binding);
  for await (const batch of rows.batches("csv")) await copy(batch);
  const result = await work(textRows(holder, columns));
  await holder.drop();
  return result;
}

/**
 * Some columns of a `stored` and of an `incoming` row, each as one text. The texts are equal only if no value differs,
 * also in types that have no equality, or one that overlooks letter case or digits.
 */
export function rowTexts(statements: Statements, columns: TableColumn[]): { stored: Fragment; incoming: Fragment } {
  const textOf = (valueIn: (column: TableColumn) => Fragment): Fragment => {
    // A column with a scale adds zeros of its own.
    const values = columns.map((column) =>
      /^numeric\(.*\)$/.test(column.type) ? sql`trim_scale(${valueIn(column)})::text` : sql`(${valueIn(column)})::text`,
    );
    return sql`(row(${sql.join(values)})::text collate "C")`;
  };
  return { stored: textOf(({ id }) => sql`stored.${id}`), incoming: textOf((column) => statements.value(column)) };
}
