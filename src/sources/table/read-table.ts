import { sql } from "kysely";
import { verbatimLines } from "../../lines/verbatim-lines.ts";
import type { Column, DataSource } from "../../model/datasource.ts";
import { type Posting, postingsPerBatch } from "../../model/posting.ts";
import { rowEncoder } from "../../model/row-encoder.ts";
import { RowErrors } from "../../model/row-errors.ts";
import type { SourceSession } from "../connections/source-session.ts";
import type { ReadOptions } from "../extractor.ts";
import { asText, type Binding, type Fragment, literal } from "./column-sql.ts";
import { bind, type Relation } from "./relation.ts";
import { selectionSql } from "./selection-sql.ts";

/** A relation within the transaction that described it. */
export interface OpenTable {
  session: SourceSession;
  source: DataSource;
  relation: Relation;
}

const firstBatch = 200;
/** Rows of a larger batch outlive the young generation, and the heap grows by their garbage. */
const charactersPerBatch = 100_000;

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
  const { source } = table;
  const errors = new RowErrors("row");
  const verbatim = verbatimLines(source);
  const encode = rowEncoder(source, source.slots, errors, true, true);
  let at = 0;
  const checked = (text: string): Posting | undefined => {
    const [cells, known] = [cellsOf(text), errors.listed.length];
    const posting = encode(cells, at);
    if (posting || !source.keyed) return posting;
    // A table's rows have no numbers that anyone could look up.
    const key = source.keyColumns.map(({ slot }) => cells[slot]).join(", ");
    for (const error of errors.listed.slice(known)) error.message += ` (key ${key.slice(0, 200)})`;
    return undefined;
  };
  for await (const texts of readTexts(table, columns, from, packageSize)) {
    const postings = texts.map((text) => verbatim(text, ++at) ?? checked(text));
    errors.throwIfAny();
    yield postings as Posting[];
  }
}

/** Each row comes as one text of tab-separated values in stored order, which most often is its line already. */
export async function* readTexts(
  { session, source, relation }: OpenTable,
  columns: Column[],
  from: Fragment,
  packageSize: number,
): AsyncGenerator<string[]> {
  const values = source.slots.map((column) => {
    const initial = literal(column.initial);
    return columns.includes(column) ? sql`coalesce(${withoutTabs(bind(relation, column))}, ${initial})` : initial;
  });
  const query = sql<{ text: string }>`select array_to_string(array[${sql.join(values)}], E'\t') as text from ${from}`;
  const nextSize = (last: { text: string }[]): number => {
    const characters = last.reduce((sum, { text }) => sum + text.length + 1, 0);
    const fitting = last.length === 0 ? firstBatch : Math.ceil((charactersPerBatch * last.length) / characters);
    return Math.min(fitting, packageSize, postingsPerBatch);
  };
  for await (const rows of session.batches(query, nextSize)) yield rows.map(({ text }) => text);
}

function withoutTabs(binding: Binding): Fragment {
  if (binding.family !== "text" && binding.family !== "char" && binding.family !== "other") return asText(binding);
  return sql`replace(replace(${asText(binding)} collate "C", chr(92), chr(92) || chr(92)), chr(9), chr(92) || 't')`;
}

export function cellsOf(text: string): string[] {
  const cells = text.split("\t");
  if (!text.includes("\\")) return cells;
  return cells.map((cell) => cell.replace(/\\(.)/g, (_, escaped) => (escaped === "t" ? "\t" : escaped)));
}
