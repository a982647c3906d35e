import { compareDecimals } from "../types/decimal.ts";
import { isNumeric } from "../types/field.ts";
import type { Column, DataSource } from "./datasource.ts";
import { matchesPattern, type Pattern } from "./pattern.ts";

export type Comparison = "lt" | "le" | "gt" | "ge";

/**
 * A condition on rows. REST selections and OData filters both become one.
 * Values are in canonical spelling, so an initial date is the empty text and sorts first.
 */
export type Predicate =
  | { op: "and" | "or"; of: Predicate[] }
  | { op: "not"; of: Predicate }
  | { op: "in"; field: string; values: string[] }
  | { op: Comparison; field: string; value: string }
  | { op: "like"; field: string; pattern: Pattern };

/** Gives a row's canonical value in a column. */
export type ValueSource = (column: Column) => string;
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
      const values = new Set(predicate.values);
      return (value) => values.has(value(column));
    }
    case "like": {
      const column = source.column(predicate.field);
      return (value) => matchesPattern(predicate.pattern, value(column));
    }
    default: {
      const column = source.column(predicate.field);
      const [compare, accepts] = [comparator(column), holds[predicate.op]];
      return (value) => accepts(compare(value(column), predicate.value));
    }
  }
}

export function fieldsOf(predicate: Predicate): string[] {
  return "field" in predicate ? [predicate.field] : [predicate.of].flat().flatMap(fieldsOf);
}

/** Numbers compare by value and everything else by code point. */
export function comparator(column: Column): (left: string, right: string) => number {
  if (column.type === "FLTP") return (left, right) => Number(left) - Number(right);
  return isNumeric(column) ? compareDecimals : compareCodePoints;
}

function compareCodePoints(left: string, right: string): number {
  let at = 0;
  while (at < left.length && left.charCodeAt(at) === right.charCodeAt(at)) at++;
  return (left.codePointAt(at) ?? -1) - (right.codePointAt(at) ?? -1);
}
