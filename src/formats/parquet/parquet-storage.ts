import type { SchemaElement } from "hyparquet-writer";
import { dayMilliseconds } from "../../model/clock.ts";
import { toScaled } from "../../types/decimal.ts";
import { type Field, isDecimal } from "../../types/field.ts";

export type Column = Pick<Field, "name" | "type" | "length" | "decimals">;

interface Storage {
  element: Omit<SchemaElement, "name">;
  convert?: (value: string) => unknown;
}

const text: Storage = { element: { type: "BYTE_ARRAY", converted_type: "UTF8" } };
const integer: Storage = { element: { type: "INT32" }, convert: Number };

/** TIMESTAMPL stays text, since Parquet's nanoseconds end in the year 2262 and its microseconds would round. */
const storages: Partial<Record<Field["type"], Storage>> = {
  INT1: integer,
  INT2: integer,
  INT4: integer,
  INT8: { element: { type: "INT64" }, convert: BigInt },
  FLTP: { element: { type: "DOUBLE" }, convert: Number },
  RAW: { element: { type: "BYTE_ARRAY" }, convert: (hex) => Buffer.from(hex, "hex") },
  DATS: { element: { type: "INT32", converted_type: "DATE" }, convert: (date) => Date.parse(date) / dayMilliseconds },
  TIMS: {
    element: { type: "INT32", logical_type: { type: "TIME", isAdjustedToUTC: false, unit: "MILLIS" } },
    convert: (time) => Date.parse(`1970-01-01T${time}Z`),
  },
  TIMESTAMP: {
    element: {
      type: "INT64",
      converted_type: "TIMESTAMP_MILLIS",
      logical_type: { type: "TIMESTAMP", isAdjustedToUTC: true, unit: "MILLIS" },
    },
    convert: (time) => BigInt(Date.parse(time)),
  },
};

export function storageOf(column: Column): Storage {
  if (!isDecimal(column)) return storages[column.type] ?? text;
  const { length: precision = 0, decimals: scale = 0 } = column;
  const physical =
    precision <= 18 ? ({ type: "INT64" } as const) : ({ type: "FIXED_LEN_BYTE_ARRAY", type_length: 16 } as const);
  return { element: { ...physical, converted_type: "DECIMAL", precision, scale }, convert: toScaled };
}
