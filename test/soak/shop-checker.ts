import type { Json } from "../support/provider.ts";
import { Violation } from "./checker.ts";
import { amountOf, itemsOf, keptOrders } from "./shop.ts";

export const shopTables = ["TOTALS", "ORDERS", "ITEMS", "JOURNAL"] as const;
export type ShopRows = Partial<Record<(typeof shopTables)[number], Json[]>>;

/** Keeps one subscriber's copy of the shop. After each composite request it must be the source as some commit left it. */
export class ShopChecker {
  readonly name: string;
  /** For each writer, the number of its last transaction, and how often some were left out. */
  readonly #writers = new Map<number, { number: number; jumps: number; journal: Set<number> }>();
  readonly #rows = new Map<string, unknown>();

  constructor(name: string) {
    this.name = name;
  }

  get transactions() {
    return [...this.#writers.values()].reduce((sum, { number }) => sum + number, 0);
  }

  composite({ TOTALS = [], ORDERS = [], ITEMS = [], JOURNAL = [] }: ShopRows) {
    for (const { WRITER, NUMBER, ODQ_CHANGEMODE } of TOTALS) {
      const writer = this.#writer(WRITER);
      if (NUMBER <= writer.number) this.#fail(`got transaction ${NUMBER} after ${writer.number}: doubled or reordered`);
      if (ODQ_CHANGEMODE === "U" && NUMBER > writer.number + 1) writer.jumps++;
      writer.number = NUMBER;
    }
    for (const row of ORDERS) this.#book(`order ${row.WRITER} ${row.NUMBER}`, row.STATUS, row.ODQ_CHANGEMODE);
    for (const row of ITEMS)
      this.#book(`item ${row.WRITER} ${row.NUMBER} ${row.POSITION}`, row.AMOUNT, row.ODQ_CHANGEMODE);
    for (const { WRITER, NUMBER, ODQ_CHANGEMODE } of JOURNAL) {
      const { journal, number } = this.#writer(WRITER);
      if (ODQ_CHANGEMODE !== "C" || journal.has(NUMBER)) this.#fail(`got journal entry ${NUMBER} again: doubled`);
      if (NUMBER > number) this.#fail(`got journal entry ${NUMBER} before its transaction: half a transaction`);
      journal.add(NUMBER);
    }
    this.#requireWhole();
  }

  /** Only a comparison after a lost slot may merge transactions. */
  finish(totals: { writer: number; number: number }[], lostSlots: number) {
    for (const { writer, number } of totals) {
      const own = this.#writer(writer);
      if (own.number !== number) this.#fail(`ended at transaction ${own.number} of ${number}: lost`);
      if (own.jumps > lostSlots)
        this.#fail(`missed transactions ${own.jumps} times, with ${lostSlots} lost slots: lost`);
    }
  }

  #requireWhole() {
    const expected = new Map<string, unknown>();
    for (const [writer, { number: last, journal }] of this.#writers) {
      if (journal.size !== last)
        this.#fail(`has ${journal.size} journal entries for ${last} transactions: half a transaction`);
      for (let number = Math.max(last - keptOrders + 1, 1); number <= last; number++) {
        expected.set(`order ${writer} ${number}`, number === last ? "open" : "shipped");
        for (let position = 1; position <= itemsOf(number); position++)
          expected.set(`item ${writer} ${number} ${position}`, amountOf(number, position));
      }
    }
    const wrong = [...expected.keys(), ...this.#rows.keys()].find((key) => expected.get(key) !== this.#rows.get(key));
    if (wrong)
      this.#fail(`has ${this.#rows.get(wrong)} for ${wrong}, where ${expected.get(wrong)} was due: half a transaction`);
  }

  #book(key: string, value: unknown, mode: string) {
    if (this.#rows.has(key) === (mode === "C")) this.#fail(`got ${mode} for ${key}: lost or doubled`);
    if (mode === "D") this.#rows.delete(key);
    else this.#rows.set(key, value);
  }

  #writer(writer: number) {
    if (!this.#writers.has(writer)) this.#writers.set(writer, { number: 0, jumps: 0, journal: new Set() });
    return this.#writers.get(writer)!;
  }

  #fail(what: string): never {
    throw new Violation(`${this.name} ${what}`);
  }
}
