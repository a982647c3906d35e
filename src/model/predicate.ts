import type { Value } from "../types/line.ts";
import { typeOf } from "../types/registry.ts";
import type { Column, DataSource } from "./datasource.ts";
import { matchesPattern, type Pattern } from "./pattern.ts";

export type Comparison = "lt" | "le" | "gt" | "ge";

/**
 * A condition on rows. REST selections and OData filters both become one.
 * Values are in canonical form, so an initial date is the empty text and sorts first. Only `in` can match null.
 */
export type Predicate =
  | { op: "and" | "or"; of: Predicate[] }
  | { op: "not"; of: Predicate }
  | { op: "in"; field: string; values: Value[] }
  | { op: Comparison; field: string; value: string }
  | { op: "like"; field: string; pattern: Pattern };

/** Gives a row's canonical value in a column. */
export type ValueSource = (column: Column) => Value;
type RowTest = (value: ValueSource) => boolean;

const holds: Record<Comparison, (order: number) => boolean> = {
  lt: (order) => order < 0,
  le: (order) => order <= 0,
  gt: (order) => order > 0,
  ge: (order) => order >= 0,
};

export function compilePredicate(source: DataSource, predicate: Predicate): RowTest {
  switch (predicate.op) {
    case "and":
    case "or": {
      const tests = predicate.of.map((part) => compilePredicate(source, part));
      if (predicate.op === "and") return (value) => tests.every((test) => test(value));
      return (value) => tests.some((test) => test(value));
    }
    case "not": {
      const test = compilePredicate(source, predicate.of);
      return (value) => !test(value);
    }
    case "in": {
      const column = source.column(predicate.field);
      const normal = normalizer(column);
      const values = new Set(predicate.values.map(normal));
      return (value) => values.has(normal(value(column)));
    }
    case "like":
      return unlessNull(source.column(predicate.field), (text) => matchesPattern(predicate.pattern, text));
    default: {
      const column = source.column(predicate.field);
      const [{ compare }, accepts] = [typeOf(column), holds[predicate.op]];
      return unlessNull(column, (text) => accepts(compare(text, predicate.value)));
    }
  }
}

function unlessNull(column: Column, test: (text: string) => boolean): RowTest {
  return (value) => {
    const text = value(column);
    return text !== null && test(text);
  };
}

export function fieldsOf(predicate: Predicate): string[] {
  return "field" in predicate ? [predicate.field] : [predicate.of].flat().flatMap(fieldsOf);
}

/** Sorts null first. */
export function comparator(column: Column): (left: Value, right: Value) => number {
  const { compare } = typeOf(column);
  return (left, right) =>
    left === null || right === null ? Number(right === null) - Number(left === null) : compare(left, right);
}

/** Gives equal values the same text. */
export function normalizer(column: Column): (value: Value) => Value {
  const { normalize } = typeOf(column);
  return normalize ? (value) => value && normalize(value) : (value) => value;
}
