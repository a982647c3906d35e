import { marksImage } from "../../core/model/delta-process.ts";
import { decimalsOf, fromScaled, toScaled } from "../../core/types/decimal.ts";
import type { Field } from "../../core/types/field.ts";
import { typeOf } from "../../core/types/registry.ts";
import type { DeliveredChange, Values } from "./delivered-change.ts";

/** The net effect of one or more changes to a row. */
export interface Booking {
  action: "put" | "add" | "delete";
  row: Values;
}

/**
 * How rows are booked: found by their key and overwritten, summed or kept as versions, or else counted.
 * Counted rows have no key in the target. Each one that arrives is added, and a delete or a before image removes one equal row.
 */
export type BookingMethod = "overwrite" | "sum" | "history" | "count";

const inverseModes: Record<string, string> = { C: "D", D: "C" };

/** Works out what changes do to stored rows, as a DataStore object in BW does. It knows no kind of target. */
export class BookingRules {
  readonly fields: Field[];
  readonly method: BookingMethod;
  /** The indexes of the key figures that are summed. */
  readonly summed: number[];
  readonly #keys: number[];

  constructor(fields: Field[], method: BookingMethod) {
    const indexesOf = (test: (field: Field) => boolean): number[] =>
      fields.flatMap((field, index) => (test(field) ? [index] : []));
    this.fields = fields;
    this.method = method;
    this.summed = method === "sum" ? indexesOf(({ keyFigure }) => keyFigure) : [];
    this.#keys = indexesOf(({ key }) => key);
  }

  /** A change's key as text. Without key fields it is undefined, and no change depends on another. */
  keyOf({ row }: Pick<DeliveredChange, "row">): string | undefined {
    return this.#keys.length > 0 ? JSON.stringify(this.#keys.map((index) => row[index])) : undefined;
  }

  /** Folds the changes into one booking for each key, since an SQL statement can change a row only once. */
  fold(changes: DeliveredChange[]): Booking[] {
    if (this.method === "count") return changes.flatMap(counted);
    const soleKey = this.#keys.length === 1 ? this.#keys[0] : undefined;
    const bookings = new Map<unknown, Booking>();
    for (const change of changes) {
      const key = soleKey === undefined ? this.keyOf(change) : change.row[soleKey];
      bookings.set(key, this.#book(bookings.get(key), change));
    }
    return [...bookings.values()];
  }

  /** Whether `fold` may give a delete for it. */
  deletes({ mode, before }: DeliveredChange): boolean {
    return mode === "D" || (this.method === "count" && before !== undefined);
  }

  /** The change that undoes a summed or counted one. */
  inverse(change: DeliveredChange): DeliveredChange {
    const { mode, row, before } = change;
    if (before) return { ...change, row: this.#unmarked(this.#negated(before)), before: this.#negated(row) };
    const reversed = mode === "D" ? this.#unmarked(this.#negated(row)) : this.#negated(row);
    return { ...change, mode: inverseModes[mode] ?? mode, row: reversed };
  }

  #book(earlier: Booking | undefined, { mode, row, before }: DeliveredChange): Booking {
    if (mode === "D") return { action: "delete", row };
    if (this.summed.length === 0) return { action: "put", row };
    const terms = [row, before, earlier?.action === "delete" ? undefined : earlier?.row].filter((term) => !!term);
    return { action: !earlier || earlier.action === "add" ? "add" : "put", row: this.#total(terms, 1n) };
  }

  #negated(row: Values): Values {
    return this.#total([row], -1n);
  }

  /** Clears the mark that a before or reverse image bears. */
  #unmarked(row: Values): Values {
    return row.map((value, index) => (marksImage("ABR", this.fields[index]!) ? "" : value));
  }

  /** Returns the first row, with each summed key figure replaced by its total over all rows, times `sign`. */
  #total(rows: Values[], sign: bigint): Values {
    const totals = [...rows[0]!];
    for (const index of this.summed) {
      const field = this.fields[index]!;
      // A float can be a key figure only where rows are never changed, so it has nothing to be added to.
      if (!typeOf(field).number!.exact) continue;
      const terms = rows.map((row) => row[index] ?? "0");
      const decimals = Math.max(...terms.map(decimalsOf));
      const total = terms.reduce((sum, term) => sum + toScaled(term, decimals), 0n);
      totals[index] = fromScaled(sign * total, decimals);
    }
    return totals;
  }
}

function counted({ mode, row, before }: DeliveredChange): Booking | Booking[] {
  const booking: Booking = { action: mode === "D" ? "delete" : "put", row };
  return before ? [{ action: "delete", row: before }, booking] : booking;
}
