import { sql } from "kysely";
import type { Column } from "../../../core/model/datasource.ts";
import { hasRowIds } from "../../../core/model/source-settings.ts";
import { type Fragment, literal } from "../../table/column-sql.ts";
import { digestSql, rowIdField } from "../../table/row-ids.ts";
import { included } from "../../table/source-column.ts";
import type { CaptureContext } from "../capture-context.ts";
import type { Part } from "../catalog/describe-table.ts";
import type { CapturedTable } from "../tables/captured-table.ts";
import { ChunkQuery, columnList } from "./chunk-query.ts";

/** So many pages hold no more rows than may be listed at once, however full they get. */
const pagesPerChunk = 256;

/** The places in a part's file that lie behind `after`, up to `last`. */
export interface Pages {
  /** The part's place among the table's. */
  part: number;
  after: string;
  last: string;
}

export interface PageChunk {
  pages: Pages;
  rows: string[];
  /** For each row, a hash of its file, its place and the transaction that wrote it. While that stays, so do its values. */
  versions: string[];
  /** The place after which the next chunk begins, if there is one. */
  next: string | undefined;
}

interface Wanted {
  part: number;
  columns: Column[];
  /** Without it, the part is read to its end. */
  last?: string;
  /** The versions of rows to leave out. */
  known?: string[];
}

/** Reads the rows of a table in the order of their places in its files, under an exported snapshot. */
export class PageReader {
  readonly #table: CapturedTable;
  readonly #snapshot: string;
  readonly #reading: ChunkQuery;
  /** Far more rows fit into a chunk that has no values. */
  readonly #listing: ChunkQuery;

  constructor(context: CaptureContext, table: CapturedTable, snapshot: string) {
    this.#table = table;
    this.#snapshot = snapshot;
    this.#reading = new ChunkQuery(context, table);
    this.#listing = new ChunkQuery(context, table);
  }

  /** What lies behind the last pages that are done in each part. The chunks leave out no place, so some may be empty. */
  async *after(done: Pages[]): AsyncGenerator<PageChunk> {
    const { source, description } = this.#table;
    for (const [part, { relkind }] of description.parts.entries()) {
      if (relkind === "r")
        yield* this.#chunks(this.#reading, done[part]?.last ?? "(0,0)", { part, columns: source.transferred });
    }
  }

  /** The rows of these pages that have none of the known versions. */
  within({ part, after, last }: Pages, known: string[]): AsyncGenerator<PageChunk> {
    return this.#chunks(this.#reading, after, { part, last, known, columns: this.#table.source.transferred });
  }

  /** No value is read for it. */
  async versionsIn({ part, after, last }: Pages): Promise<string[]> {
    const all: string[] = [];
    for await (const { versions } of this.#chunks(this.#listing, after, { part, last, columns: [] }))
      all.push(...versions);
    return all;
  }

  #chunks(query: ChunkQuery, first: string, wanted: Wanted): AsyncGenerator<PageChunk> {
    return query.chunks(first, (after) => this.#read(query, after, wanted));
  }

  async #read(query: ChunkQuery, after: string, wanted: Wanted): Promise<PageChunk> {
    const { description } = this.#table;
    const [own, { limit }] = [description.parts[wanted.part]!, query];
    const endPage = Number.parseInt(after.slice(1), 10) + pagesPerChunk;
    const end = wanted.last ?? `(${endPage},0)`;
    const version = sql`hashtidextended(ctid, xmin::text::bigint + (${sql.lit(own.file)}::bigint << 32))`;
    const isNew = wanted.known ? sql`and ${version} <> all (${literal(`{${wanted.known.join()}}`)}::bigint[])` : sql``;
    const range = sql`where ctid > ${literal(after)} and ctid <= ${literal(end)} ${isNew} limit ${sql.lit(limit)}`;
    const pageCount = sql`pg_relation_size(${sql.lit(own.oid)}) / current_setting('block_size')::integer`;
    const read = await query.read({
      from: rowsOfPart(this.#table, own, sql`ctid, xmin, ${columnList(description)}`, range),
      columns: wanted.columns,
      place: sql`ctid`,
      prefix: sql`${version} || E'\t'`,
      summary: sql`concat(${pageCount}, ' ', max(place))`,
      snapshot: this.#snapshot,
    });
    if (!read) return this.#read(query, after, wanted);
    const [pagesInFile, lastRow] = read.summary!.split(" ") as [string, string];
    const last = read.rows.length === limit ? lastRow : end;
    const goesOn = last !== end || (!wanted.last && endPage < Number(pagesInFile));
    const split = read.rows.map(splitVersion);
    return {
      pages: { part: wanted.part, after, last },
      rows: split.map(([, row]) => row),
      versions: split.map(([version]) => version),
      next: goesOn ? last : undefined,
    };
  }
}

export function splitVersion(line: string): [version: string, rest: string] {
  const tab = line.indexOf("\t");
  return [line.slice(0, tab), line.slice(tab + 1)];
}

/** Without a key, each row has its digest in place of its id. */
export function rowsOfPart(
  { source, description }: CapturedTable,
  part: Part,
  all: Fragment,
  range: Fragment,
): Fragment {
  const rows = sql`only ${sql.id(part.schema, part.name)} as source ${range}`;
  if (!hasRowIds(source.definition)) return rows;
  return sql`(select ${all}, ${digestSql(included(description.columns))} as ${sql.id(rowIdField.name)} from ${rows}) as source`;
}
