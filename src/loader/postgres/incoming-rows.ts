import { type RawBuilder, sql } from "kysely";
import type { Booking } from "../booking/booking-rules.ts";
import type { TableColumn } from "./table-columns.ts";

/**
 * Bookings as a relation named `incoming`, with a text column for each of `columns`.
 * Its column `flagged` tells which bookings have the action `flag`, and `place` numbers them.
 */
export function incomingRows(
  columns: Pick<TableColumn, "index">[],
  bookings: Booking[],
  flag: Booking["action"],
): RawBuilder<unknown> {
  const flags = `{${bookings.map(({ action }) => (action === flag ? "t" : "f"))}}`;
  const arrays = columns.map(({ index }) => sql`${arrayLiteral(bookings, index)}::text[]`);
  return sql`unnest(${flags}::boolean[], ${sql.join(arrays)})
    with ordinality as incoming (flagged, ${sql.join(columns.map(incomingName))}, place)`;
}

export function incomingName({ index }: Pick<TableColumn, "index">): RawBuilder<unknown> {
  return sql.id(`v${index}`);
}

/**
 * Writes one column of the bookings as a Postgres array, several times faster than the driver would. A JSON array
 * differs from one of Postgres only in its brackets, and in that it escapes control characters too.
 */
function arrayLiteral(bookings: Booking[], index: number): string {
  const elements = JSON.stringify(bookings.map(({ row }) => row[index])).slice(1, -1);
  return `{${elements.includes("\\") ? elements.replace(/\\(?:u....|.)/g, withoutControlEscape) : elements}}`;
}

function withoutControlEscape(sequence: string): string {
  return sequence[1] === '"' || sequence[1] === "\\" ? sequence : JSON.parse(`"${sequence}"`);
}
