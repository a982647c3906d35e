import { finished } from "node:stream/promises";
import { type Kysely, sql } from "kysely";
import type pg from "pg";
import { from as copyFrom } from "pg-copy-streams";
import { isNullable } from "../../types/field.ts";
import type { CountingReader, Shipment } from "../shipment.ts";
import { takesHexPrefix } from "./statements.ts";
import type { Table, TableColumn } from "./table.ts";

interface CopyData {
  bytes: Buffer;
  rows: number;
}

const [newline, quote, comma] = [0x0a, 0x22, 0x2c];

/** Sends a snapshot's CSV into an empty table without parsing a value. */
export async function copySnapshot(
  db: Kysely<unknown>,
  connection: pg.ClientBase,
  table: Table,
  columns: TableColumn[],
  shipment: Shipment,
): Promise<void> {
  const required = columns.filter(({ field }) => !isNullable(field)).map(({ id }) => id);
  const emptyIsText = required.length > 0 ? sql`, force_not_null (${sql.join(required)})` : sql``;
  const names = sql.join(columns.map(({ id }) => id));
  const statement = sql`copy ${table.id} (${names}) from stdin (format csv ${emptyIsText})`.compile(db).sql;
  const hex = Uint8Array.from(columns, (column) => Number(takesHexPrefix(column)));
  const reader: CountingReader<CopyData> = {
    format: "csv",
    read: async (response) => toCopyData(Buffer.from(await response.arrayBuffer()), hex),
    count: ({ rows }) => rows,
  };
  for await (const { rows } of shipment.parts(reader))
    await finished(connection.query(copyFrom(statement)).end(rows.bytes));
}

/** Drops the header and the change columns, which COPY cannot skip, and marks the columns in `hex` as such. */
function toCopyData(csv: Buffer, hex: Uint8Array): CopyData {
  const out = Buffer.allocUnsafe(csv.length * (hex.includes(1) ? 3 : 1));
  let [at, rows] = [0, 0];
  for (let read = csv.indexOf(newline) + 1; read > 0 && read < csv.length; rows++) {
    for (let column = 0; column < hex.length; column++) {
      if (hex[column]) at += out.write("\\x", at);
      for (let quoted = false; read < csv.length; ) {
        const byte = csv[read++]!;
        out[at++] = byte;
        if (byte === quote) quoted = !quoted;
        else if (byte === comma && !quoted) break;
      }
    }
    out[at - 1] = newline;
    read = csv.indexOf(newline, read) + 1;
  }
  return { bytes: out.subarray(0, at), rows };
}
