import type { Column, DataSource } from "../../model/datasource.ts";
import { cancellationField } from "../../model/images.ts";
import type { SeededRandom } from "../../random/seeded-random.ts";
import { drawValue, type Style } from "./values.ts";

/** Canonical values by slot. */
export type Values = string[];

/** Makes up keys, rows and edits that a DataSource's delta process can deliver. */
export class RowMaker {
  /** What an update may change: subscribers must see it, and the queue itself fills ROCANCEL. */
  readonly editable: Column[];
  readonly #source: DataSource;
  readonly #random: SeededRandom;
  readonly #awkward: boolean;

  constructor(source: DataSource, random: SeededRandom, awkward: boolean) {
    this.#source = source;
    this.#random = random;
    this.#awkward = awkward;
    this.editable = source.transferred.filter(isFree);
  }

  /** Values in the key's slots only. */
  key(style?: Style): Values {
    const values: Values = [];
    for (const column of this.#source.keyColumns) values[column.slot] = this.#draw(column, style);
    return values;
  }

  row(key: Values): Values {
    return this.#source.slots.map(
      (column) => key[column.slot] ?? (isFree(column) ? this.#draw(column) : column.initial),
    );
  }

  /** The row with one to three fields changed. */
  edited(row: Values): Values {
    const edited = [...row];
    for (let left = this.#random.integer(1, 3); left > 0; left--) {
      const column = this.#random.pick(this.editable);
      const stored = row[column.slot]!;
      let value = this.#draw(column, undefined, stored);
      while (value === stored) value = this.#draw(column, "varied", stored);
      edited[column.slot] = value;
    }
    return edited;
  }

  #draw(column: Column, style?: Style, stored?: string): string {
    const usual = this.#awkward && this.#random.chance(0.7) ? "awkward" : "plausible";
    const value = drawValue(column, this.#random, style ?? usual);
    // ADD delivers the difference, which fits the field as long as the sign stays.
    const keepsSign = stored !== undefined && column.keyFigure && this.#source.process === "ADD";
    return column.read(keepsSign ? value.replace(/^-?/, stored.startsWith("-") ? "-" : "") : value);
  }
}

function isFree({ key, name }: Column): boolean {
  return !key && name !== cancellationField;
}
