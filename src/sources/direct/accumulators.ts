import type { Column } from "../../model/datasource.ts";
import { OdpError } from "../../model/errors.ts";
import { decimalsOf, fromScaled, toScaled } from "../../types/decimal.ts";
import { plainDecimal } from "../../types/digits.ts";
import { isNumeric } from "../../types/field.ts";
import { type JsonValue, toJsonValue } from "../../types/json-value.ts";
import { storedNull, unescapeText } from "../../types/line.ts";
import { isFiniteNumber } from "../../types/not-finite.ts";
import { typeOf } from "../../types/registry.ts";

export type AggregateFunction = "SUM" | "MIN" | "MAX" | "COUNT";

export interface Accumulator {
  add(stored: string): void;
  result(): JsonValue;
}

export function accumulatorFor(name: AggregateFunction, column: Column | undefined): () => Accumulator {
  if (name === "COUNT") return column ? () => skippingNulls(column, count()) : count;
  if (!column) throw new OdpError("invalid-request", `${name} needs a "field".`);
  if (name !== "SUM") return () => skippingNulls(column, extreme(column, name === "MAX" ? 1 : -1));
  if (isNumeric(column)) return () => sum(column);
  throw new OdpError("invalid-request", `SUM needs a numeric field, and ${column.name} is ${column.type}.`);
}

/** A piece of a string keeps the whole in memory, and here the whole is a run of rows. */
export function detached(text: string): string {
  return Buffer.from(text).toString();
}

/** As in SQL, a value that is delivered as null does not count. */
function skippingNulls(column: Column, { add, result }: Accumulator): Accumulator {
  const skipped = typeOf(column).initialIsNull ? "" : storedNull;
  return { add: (stored) => stored === skipped || add(stored), result };
}

function count(): Accumulator {
  let rows = 0;
  return { add: () => rows++, result: () => rows };
}

function extreme(column: Column, direction: 1 | -1): Accumulator {
  const { compare } = typeOf(column);
  let best: string | null = null;
  return {
    add(stored) {
      const value = unescapeText(stored);
      if (best === null || compare(value, best) * direction > 0) best = detached(value);
    },
    result: () => toJsonValue(column, best),
  };
}

/** Floats are added as the decimals they are delivered as, so the sum does not depend on the order of the rows. */
function sum(column: Column): Accumulator {
  const { exact } = typeOf(column).number!;
  let [total, decimals, notFinite, rows, nulls] = [0n, column.decimals ?? 0, 0, 0, 0];
  return {
    add(stored) {
      rows++;
      if (stored === storedNull) nulls++;
      else if (!isFiniteNumber(stored)) notFinite += Number(stored);
      else {
        const term = exact ? stored : plainDecimal(stored);
        const more = Math.max(decimalsOf(term) - decimals, 0);
        decimals += more;
        total = (more > 0 ? total * 10n ** BigInt(more) : total) + toScaled(term, decimals);
      }
    },
    result() {
      if (nulls > 0 && nulls === rows) return null;
      if (notFinite !== 0) return String(notFinite);
      const text = fromScaled(total, decimals);
      return exact && !Number.isSafeInteger(Number(text)) ? text : toJsonValue(column, text);
    },
  };
}
