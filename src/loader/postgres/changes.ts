import type { DeliveredRow, Field, Row } from "../../client/client.ts";
import { cancellationField } from "../../model/images.ts";
import { fromScaled, toScaled } from "../../types/decimal.ts";
import { isNullable } from "../../types/field.ts";
import { valueReader } from "../../types/value-reader.ts";
import type { Part } from "../shipment.ts";

/** What the target takes or rejects as a whole: a row, with the before image that came ahead of it. */
export interface Change {
  /** The row's place in its request, from 0. */
  at: number;
  row: DeliveredRow;
  before?: DeliveredRow | undefined;
}

/** What some changes to one key come to. */
export interface Booking {
  action: "put" | "add" | "delete";
  row: Row;
}

export function changesOf({ rows, skip, offset }: Part<DeliveredRow[]>): Change[] {
  const changes: Change[] = [];
  for (let index = skip; index < rows.length; index++) {
    const { ODQ_CHANGEMODE: mode, ODQ_ENTITYCNTR: counter } = rows[index]!;
    const before = mode === "U" && counter === -1 ? rows[index++] : undefined;
    changes.push({ at: offset + index, row: rows[index]!, before });
  }
  return changes;
}

export function readValue(field: Field, value: unknown): Row[string] {
  return valueReader(field)(value) || (isNullable(field) ? null : "");
}

/** The arithmetic of a DataStore. */
export class BookingRules {
  readonly fields: Field[];
  readonly keys: Field[];
  /** Empty when key figures are overwritten. */
  readonly summed: Field[];

  constructor(fields: Field[], sums: boolean) {
    this.fields = fields;
    this.keys = fields.filter(({ key }) => key);
    this.summed = sums && this.keys.length > 0 ? fields.filter(({ keyFigure }) => keyFigure) : [];
  }

  /** Rows without a key have nothing to do with each other. */
  keyOf({ row }: Change): string | undefined {
    return this.keys.length > 0 ? JSON.stringify(this.keys.map(({ name }) => row[name])) : undefined;
  }

  /** One booking for each key, since a statement can touch a row only once. */
  fold(changes: Change[]): Booking[] {
    const bookings = new Map<string | number, Booking>();
    for (const [index, change] of changes.entries()) {
      const key = this.keyOf(change) ?? index;
      bookings.set(key, this.#book(bookings.get(key), change));
    }
    return [...bookings.values()];
  }

  /** The change that takes a summed one back. */
  inverse({ at, row, before }: Change): Change {
    if (before) return { at, row: this.#reversed(before, "U"), before: this.#reversed(row, "U") };
    const mode = row.ODQ_CHANGEMODE;
    return { at, row: this.#reversed(row, mode === "C" ? "D" : mode === "D" ? "C" : mode) };
  }

  #book(earlier: Booking | undefined, { row, before }: Change): Booking {
    if (row.ODQ_CHANGEMODE === "D") {
      return { action: "delete", row: Object.fromEntries(this.keys.map(({ name }) => [name, row[name]!])) };
    }
    if (this.summed.length === 0) return { action: "put", row };
    const terms = [row, before, earlier?.action === "delete" ? undefined : earlier?.row].filter((term) => !!term);
    return { action: !earlier || earlier.action === "add" ? "add" : "put", row: { ...row, ...this.#total(terms, 1n) } };
  }

  #reversed(row: DeliveredRow, mode: DeliveredRow["ODQ_CHANGEMODE"]): DeliveredRow {
    const reversed: DeliveredRow = { ...row, ...this.#total([row], -1n), ODQ_CHANGEMODE: mode } as DeliveredRow;
    const marked = this.fields.some(({ name, type, key }) => name === cancellationField && type === "CHAR" && !key);
    if (marked && row.ODQ_ENTITYCNTR === -1) reversed[cancellationField] = "";
    return reversed;
  }

  #total(rows: Row[], sign: bigint): Row {
    const totals: Row = {};
    for (const { name, type, decimals = 0 } of this.summed) {
      // A float can be a key figure only where rows are never changed, so it has nothing to be added to.
      if (type === "FLTP") continue;
      const total = rows.reduce((sum, row) => sum + toScaled(String(row[name])), 0n);
      totals[name] = fromScaled(sign * total, decimals);
    }
    return totals;
  }
}
