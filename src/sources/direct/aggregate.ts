import { createdLines } from "../../model/change.ts";
import type { Column, DataSource } from "../../model/datasource.ts";
import { OdpError } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { comparator, normalizer } from "../../model/predicate.ts";
import { type JsonValue, toJsonValue } from "../../types/json-value.ts";
import { unescapeValue, type Value } from "../../types/line.ts";
import { type Accumulator, type AggregateFunction, accumulatorFor, detached } from "./accumulators.ts";

interface Aggregate {
  function: AggregateFunction;
  field?: string | undefined;
  as?: string | undefined;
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
  async over(creates: AsyncIterable<Buffer>): Promise<Record<string, JsonValue>[]> {
    const groups = new Map<string, { values: Value[]; accumulators: Accumulator[] }>();
    const normalizers = this.#groupBy.map(normalizer);
    const groupOf = (stored: string[]): Accumulator[] => {
      const key = this.#groupBy.map(({ slot }, place) => normalizers[place]!(stored[slot]!)).join("\t");
      const known = groups.get(key);
      if (known) return known.accumulators;
      if (groups.size === limits.groups) {
        throw new OdpError(
          "limit-exceeded",
          `A query has at most ${limits.groups} groups. Narrow its selection, or group by less.`,
        );
      }
      const accumulators = this.#aggregates.map(({ start }) => start());
      const values = this.#groupBy.map(({ slot }) => unescapeValue(detached(stored[slot]!)));
      groups.set(detached(key), { values, accumulators });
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
        orders.reduce((order, compare, at) => order || compare(left.values[at] ?? null, right.values[at] ?? null), 0),
      )
      .map(({ values, accumulators }) =>
        Object.fromEntries([
          ...this.#groupBy.map((column, place) => [column.name, toJsonValue(column, values[place] ?? null)]),
          ...this.#aggregates.map(({ name }, place) => [name, accumulators[place]!.result()]),
        ]),
      );
  }
}
