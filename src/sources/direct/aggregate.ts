import { isJsonNumber } from "../../formats/row-formats.ts";
import { createdLines } from "../../model/change.ts";
import type { Column, DataSource } from "../../model/datasource.ts";
import { OdpError } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { comparator } from "../../model/predicate.ts";
import { fromScaled, toScaled } from "../../types/decimal.ts";
import { isNullable, isNumeric } from "../../types/field.ts";
import { unescapeValue } from "../../types/line.ts";
import { plainDecimal } from "../../types/number-codecs.ts";

interface Aggregate {
  function: "SUM" | "MIN" | "MAX" | "COUNT";
  field?: string | undefined;
  as?: string | undefined;
}

type Value = string | number | null;

interface Accumulator {
  add(value: string): void;
  result(): Value;
}

/** Groups rows and aggregates them exactly. It holds one accumulator for each group and aggregate, and no rows. */
export class Aggregation {
  /** The fields that it needs. */
  readonly columns: Column[];
  readonly #source: DataSource;
  readonly #groupBy: Column[];
  readonly #aggregates: { name: string; slot: number; start(): Accumulator }[];

  constructor(source: DataSource, groupBy: string[], aggregates: Aggregate[]) {
    this.#source = source;
    this.columns = source.project([...groupBy, ...aggregates.flatMap(({ field }) => field ?? [])]);
    this.#groupBy = groupBy.map((name) => source.column(name));
    this.#aggregates = aggregates.map((aggregate) => {
      const column = aggregate.field === undefined ? undefined : source.column(aggregate.field);
      const name = aggregate.as ?? (column ? `${aggregate.function}_${column.name}` : aggregate.function);
      return { name, slot: column?.slot ?? 0, start: accumulatorFor(aggregate.function, column) };
    });
    const names = [...this.#groupBy, ...this.#aggregates].map(({ name }) => name);
    const repeated = names.find((name, place) => names.indexOf(name) < place);
    if (repeated)
      throw new OdpError(
        "invalid-request",
        `Two columns would be named ${repeated}. Remove one, or name it with "as".`,
      );
  }

  /** One row for each group, in the order of their values. Without `groupBy` there is always one. */
  async over(creates: AsyncIterable<Buffer>): Promise<Record<string, Value>[]> {
    const groups = new Map<string, { values: string[]; accumulators: Accumulator[] }>();
    const groupOf = (stored: string[]): Accumulator[] => {
      const key = this.#groupBy.map(({ slot }) => stored[slot]).join("\t");
      const known = groups.get(key);
      if (known) return known.accumulators;
      if (groups.size === limits.groups) {
        throw new OdpError(
          "limit-exceeded",
          `A query has at most ${limits.groups} groups. Narrow its selection, or group by less.`,
        );
      }
      const accumulators = this.#aggregates.map(({ start }) => start());
      const own = detached(key);
      groups.set(own, { values: own.split("\t").map(unescapeValue), accumulators });
      return accumulators;
    };
    if (this.#groupBy.length === 0) groupOf([]);
    for await (const run of creates) {
      for (const line of createdLines(run.toString())) {
        const stored = this.#source.split(line);
        const accumulators = groupOf(stored);
        for (const [place, { slot }] of this.#aggregates.entries()) accumulators[place]!.add(stored[slot]!);
      }
    }
    const orders = this.#groupBy.map(comparator);
    return [...groups.values()]
      .sort((left, right) =>
        orders.reduce((order, compare, at) => order || compare(left.values[at]!, right.values[at]!), 0),
      )
      .map(({ values, accumulators }) =>
        Object.fromEntries([
          ...this.#groupBy.map((column, place) => [column.name, shown(column, values[place]!)]),
          ...this.#aggregates.map(({ name }, place) => [name, accumulators[place]!.result()]),
        ]),
      );
  }
}

/** A piece of a string keeps the whole in memory, and here the whole is a run of rows. */
function detached(text: string): string {
  return Buffer.from(text).toString();
}

function accumulatorFor(name: Aggregate["function"], column: Column | undefined): () => Accumulator {
  if (name === "COUNT") return () => count(column);
  if (!column) throw new OdpError("invalid-request", `${name} needs a "field".`);
  if (name !== "SUM") return () => extreme(column, name === "MAX" ? 1 : -1);
  if (isNumeric(column)) return () => sum(column);
  throw new OdpError("invalid-request", `SUM needs a numeric field, and ${column.name} is ${column.type}.`);
}

/** As in SQL, a value that is delivered as null does not count. */
const isNull = (column: Column | undefined, value: string): boolean =>
  value === "" && column !== undefined && isNullable(column);

function count(column: Column | undefined): Accumulator {
  let rows = 0;
  return { add: (value) => isNull(column, value) || rows++, result: () => rows };
}

function extreme(column: Column, direction: 1 | -1): Accumulator {
  const compare = comparator(column);
  let best: string | undefined;
  return {
    add(stored) {
      const value = unescapeValue(stored);
      if (!isNull(column, value) && (best === undefined || compare(value, best) * direction > 0))
        best = detached(value);
    },
    result: () => (best === undefined ? null : shown(column, best)),
  };
}

/** Floats are added as the decimals they are delivered as, so the sum does not depend on the order of the rows. */
function sum(column: Column): Accumulator {
  let [total, decimals] = [0n, column.decimals ?? 0];
  const addFloat = (value: string): void => {
    const plain = plainDecimal(value);
    const own = plain.split(".")[1]?.length ?? 0;
    const scale = Math.max(own, decimals);
    total = total * 10n ** BigInt(scale - decimals) + toScaled(plain) * 10n ** BigInt(scale - own);
    decimals = scale;
  };
  return {
    add: column.type === "FLTP" ? addFloat : (value) => (total += toScaled(value)),
    result() {
      const exact = fromScaled(total, decimals);
      const fits = column.type === "FLTP" ? Number.isFinite(Number(exact)) : Number.isSafeInteger(Number(exact));
      return fits ? shown(column, exact) : exact;
    },
  };
}

function shown(column: Column, value: string): Value {
  if (isNull(column, value)) return null;
  return isJsonNumber(column) ? Number(value) : value;
}
