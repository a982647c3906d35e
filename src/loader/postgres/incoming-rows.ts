import { type RawBuilder, sql } from "kysely";
import type { Booking } from "../booking/booking-rules.ts";
import type { TableColumn } from "./table-columns.ts";

const needsEscape = /["\\]/;

/**
 * Bookings as a relation named `incoming`, with a text column for each of `columns`.
 * Its column `flagged` tells which bookings have the action `flag`, and `place` numbers them.
 */
export function incomingRows(
  columns: TableColumn[],
  bookings: Booking[],
  flag: Booking["action"],
): RawBuilder<unknown> {
  const flags = `{${bookings.map(({ action }) => (action === flag ? "t" : "f"))}}`;
  const arrays = columns.map(({ index }) => sql`${arrayLiteral(bookings, index)}::text[]`);
  return sql`unnest(${flags}::boolean[], ${sql.join(arrays)})
    with ordinality as incoming (flagged, ${sql.join(columns.map(incomingName))}, place)`;
}

export function incomingName({ index }: TableColumn): RawBuilder<unknown> {
  return sql.id(`v${index}`);
}

/** The driver can do this too, but takes three times as long. */
function arrayLiteral(bookings: Booking[], index: number): string {
  const elements = bookings.map(({ row }) => {
    const value = row[index]!;
    return value === null ? "NULL" : `"${needsEscape.test(value) ? value.replace(/["\\]/g, "\\$&") : value}"`;
  });
  return `{${elements.join()}}`;
}
