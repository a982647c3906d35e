import { sql } from "kysely";
import type { Column } from "../../../core/model/datasource.ts";
import { hasRowIds } from "../../../core/model/source-settings.ts";
import { type Fragment, literal } from "../../table/column-sql.ts";
import { digestSql, rowIdField } from "../../table/row-ids.ts";
import { included } from "../../table/source-column.ts";
import type { CaptureContext } from "../capture-context.ts";
import type { Part } from "../catalog/describe-table.ts";
import type { CapturedTable } from "../tables/captured-table.ts";
import type { PagesRead } from "../tables/table-state.ts";
import { ChunkQuery, columnList } from "./chunk-query.ts";

/** A range of so many pages is read quickly even if none of them has a row. */
const pagesPerChunk = 4096;
const start = "(0,0)";

interface PageChunk {
  rows: string[];
  /** The part's place among the table's. */
  part: number;
  /** The place of the last row. */
  last: string;
  /** Its share of `PagesRead.checksum`. */
  sum: bigint;
  /** The place after which the next chunk begins, if the part goes on. */
  next: string | undefined;
}

/** Reads the rows of a table in the order of their places in its files, under an exported snapshot. */
export class PageReader {
  readonly #table: CapturedTable;
  readonly #query: ChunkQuery;
  readonly #snapshot: string;

  constructor(context: CaptureContext, table: CapturedTable, snapshot: string) {
    this.#table = table;
    this.#query = new ChunkQuery(context, table);
    this.#snapshot = snapshot;
  }

  async *after(done: PagesRead | undefined): AsyncGenerator<PageChunk> {
    const { source, description } = this.#table;
    for (let part = done?.part ?? 0; part < description.parts.length; part++)
      yield* this.#chunks(part, source.transferred, part === done?.part ? done.last : start);
  }

  /** No value is read for it. */
  async checksumUpTo(done: PagesRead): Promise<bigint> {
    let checksum = 0n;
    for (let part = 0; part <= done.part; part++) {
      for await (const { sum } of this.#chunks(part, [], start, part === done.part ? done.last : undefined))
        checksum += sum;
    }
    return checksum;
  }

  async *#chunks(part: number, columns: Column[], first: string, upTo?: string): AsyncGenerator<PageChunk> {
    if (this.#table.description.parts[part]!.relkind !== "r") return;
    yield* this.#query.chunks(first, (after) => this.#read(part, columns, after, upTo));
  }

  async #read(part: number, columns: Column[], after: string, upTo: string | undefined): Promise<PageChunk> {
    const own = this.#table.description.parts[part]!;
    const { limit } = this.#query;
    const endPage = Number.parseInt(after.slice(1), 10) + pagesPerChunk;
    const end = `(${endPage},0)`;
    const range = sql`where ctid > ${literal(after)} and ctid <= ${literal(end)} and ctid <= ${literal(upTo ?? end)}`;
    const pages = sql`pg_relation_size(${sql.lit(own.oid)}) / current_setting('block_size')::integer`;
    const read = await this.#query.read({
      from: rowsOfPart(
        this.#table,
        own,
        sql`ctid, xmin, ${columnList(this.#table.description)}`,
        sql`${range} limit ${sql.lit(limit)}`,
      ),
      columns,
      place: sql`ctid`,
      version: sql`xmin::text::bigint`,
      summary: sql`concat(${pages}, ' ', max(place), ' ', sum(hashtidextended(place, version)))`,
      snapshot: this.#snapshot,
    });
    if (!read) return this.#read(part, columns, after, upTo);
    const [pageCount, last, sum] = read.summary!.split(" ") as [string, string, string];
    const next = read.rows.length === limit ? last : endPage < Number(pageCount) ? end : undefined;
    return { rows: read.rows, part, last, sum: BigInt(sum), next };
  }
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
