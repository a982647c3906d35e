import { type PostgresRowEncoder, postgresEncoder } from "../../lines/postgres-rows.ts";
import type { DataSource } from "../../model/datasource.ts";
import { OdpError } from "../../model/errors.ts";
import { LostNulls } from "../../model/lost-nulls.ts";
import { keepStored, type Posting } from "../../model/posting.ts";
import { RowErrors } from "../../model/row-errors.ts";
import { escapeValue, type Line } from "../../types/line.ts";
import { bind, type Relation } from "../table/relation.ts";
import { type Tuple, unchanged } from "./pgoutput.ts";

/** Turns rows from the log into the same postings as reading the table would. Their values are in the order of the relation's columns. */
export class TupleEncoder {
  readonly keyPlaces: number[];
  readonly #source: DataSource;
  readonly #relation: Relation;
  /** The place of each slot's value, or -1 if the field is not transferred. */
  readonly #places: number[];
  /** The places of NOT NULL columns whose fields cannot hold null. */
  readonly #required: number[];
  readonly #encode: PostgresRowEncoder;

  constructor(source: DataSource, relation: Relation) {
    const bindings = source.slots.map((column) => (column.transfer ? bind(relation, column) : undefined));
    this.#source = source;
    this.#relation = relation;
    this.#places = bindings.map((binding) => relation.columns.findIndex(({ name }) => name === binding?.name));
    this.keyPlaces = source.keyColumns.map(({ slot }) => this.#places[slot]!);
    const isNotNull = (slot: number): boolean => relation.table!.notNull!.includes(bindings[slot]?.columnID ?? 0);
    this.#required = source.slots
      .filter(({ nullable, slot }) => !nullable && isNotNull(slot))
      .map(({ slot }) => this.#places[slot]!);
    // The values that a row lacks are encoded as null, whatever their column allows.
    const feeding = bindings.map((binding) => binding && { ...binding, notNull: false });
    this.#encode = postgresEncoder(source, feeding, new RowErrors("row"), new LostNulls());
  }

  /** A row that lacks values gives a patch. */
  postingOf(row: Tuple): Posting {
    // The log does not tell of DROP NOT NULL, and until the field has followed, null would pass for its initial value.
    for (const place of this.#required) if (row[place] === null) throw doesNotFit();
    const posting = this.#encoded(row);
    if (!row.includes(unchanged)) return posting;
    const isKept = (slot: number): boolean => this.#places[slot]! >= 0 && row[this.#places[slot]!] === unchanged;
    const values = posting.line.split("\t").map((value, slot) => (isKept(slot) ? keepStored : value));
    return { ...posting, action: "patch", line: values.join("\t") };
  }

  keyOf(row: Tuple): string {
    const key: Tuple = [];
    for (const place of this.keyPlaces) key[place] = row[place];
    return this.#encoded(key).key;
  }

  /** The texts that a stored line came from, as far as values are concerned that are large enough to be left out of the log. */
  tupleOf(line: Line): Tuple {
    const row: Tuple = [];
    for (const [slot, value] of this.#source.valuesOf(line).entries()) {
      const place = this.#places[slot]!;
      if (place >= 0) row[place] = this.#relation.columns[place]!.family === "bytea" ? `\\x${value}` : value;
    }
    return row;
  }

  #encoded(row: Tuple): Posting {
    const posting = this.#encode(this.#places.map((place) => escapeValue(row[place] ?? null)).join("\t"), 1);
    if (!posting) throw doesNotFit();
    return posting;
  }
}

/** The comparison that follows names the row and the value, if the table still has them. */
function doesNotFit(): OdpError {
  return new OdpError("invalid-rows", "A row in the log has a value that its field cannot hold.");
}
