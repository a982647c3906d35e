import { finished } from "node:stream/promises";
import { sql } from "kysely";
import type pg from "pg";
import { from as copyFrom } from "pg-copy-streams";
import { isNullable } from "../../core/types/registry.ts";
import { pairImages } from "../booking/delivered-change.ts";
import type { RequestRows } from "../request-rows.ts";
import type { RowBatch } from "../row-batches.ts";
import { readsText } from "./column-text.ts";
import type { Statements } from "./statements.ts";

const [newline, comma] = [0x0a, 0x2c];

/** Adds a batch of creates to a table. Where that allows, the response's bytes go straight to COPY, without being parsed. */
export async function copyBatch(
  connection: pg.ClientBase,
  statements: Statements,
  rows: RequestRows,
  batch: RowBatch,
): Promise<void> {
  const { table, written: columns, takesCopy } = statements;
  // In a table of one column, the value \. would end the COPY.
  if (!takesCopy || columns.length === 1 || columns.length < rows.fields.length || !columns.every(readsText))
    return statements.append(pairImages()(rows.values(batch), 0));
  const required = columns.filter(({ field }) => !isNullable(field)).map(({ id }) => id);
  const emptyIsText = required.length > 0 ? sql`, force_not_null (${sql.join(required)})` : sql``;
  const names = sql.join(columns.map(({ id }) => id));
  const statement = sql`copy ${table.id} (${names}) from stdin (format csv ${emptyIsText})`.compile(table.db).sql;
  await finished(connection.query(copyFrom(statement)).end(withoutChangeColumns(batch)));
}

/** Cuts the two change columns off each row, since COPY cannot skip columns. It overwrites the batch's own bytes. */
function withoutChangeColumns({ bytes, bounds }: RowBatch): Buffer {
  const first = bounds[0]!;
  let at = first;
  for (let row = 1; row < bounds.length; row++) {
    const start = bounds[row - 1]!;
    let end = bounds[row]!;
    for (let commas = 0; commas < 2; ) if (bytes[--end] === comma) commas++;
    bytes.copyWithin(at, start, end);
    at += end - start;
    bytes[at++] = newline;
  }
  return bytes.subarray(first, at);
}
