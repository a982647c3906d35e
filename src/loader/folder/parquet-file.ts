import { fileWriter, ParquetWriter, type SchemaElement } from "hyparquet-writer";
import type { Field } from "../../client/client.ts";
import { dayMilliseconds } from "../../model/clock.ts";
import { toScaled } from "../../types/decimal.ts";
import { changeModeColumn, entityCounterColumn, isDecimal, isNullable } from "../../types/field.ts";
import type { Shipment } from "../shipment.ts";

type Column = Pick<Field, "name" | "type" | "length" | "decimals">;

interface Storage {
  element: Omit<SchemaElement, "name">;
  convert?: (value: string) => unknown;
}

const text: Storage = { element: { type: "BYTE_ARRAY", converted_type: "UTF8" } };
const integer: Storage = { element: { type: "INT32" } };

/** TIMESTAMPL stays text, since Parquet's nanoseconds end in the year 2262 and its microseconds would round. */
const storages: Partial<Record<Field["type"], Storage>> = {
  INT1: integer,
  INT2: integer,
  INT4: integer,
  INT8: { element: { type: "INT64" }, convert: BigInt },
  FLTP: { element: { type: "DOUBLE" } },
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

const changeColumns: Column[] = [
  { name: changeModeColumn, type: "CHAR" },
  { name: entityCounterColumn, type: "INT4" },
];

/** Each package becomes a row group. */
export async function writeParquetFile(path: string, shipment: Shipment): Promise<void> {
  const columns = [...shipment.fields, ...changeColumns].map((column) => ({ ...column, ...storageOf(column) }));
  const elements = columns.map(
    (column): SchemaElement => ({
      ...column.element,
      name: column.name,
      repetition_type: isNullable(column) ? "OPTIONAL" : "REQUIRED",
    }),
  );
  const schema = [{ name: "root", num_children: elements.length }, ...elements];
  const file = new ParquetWriter({ writer: fileWriter(path), schema });
  for await (const part of shipment.objects()) {
    const rows = part.rows.slice(part.skip);
    if (rows.length === 0) continue;
    const columnData = columns.map(({ name, convert }) => ({
      name,
      data: rows.map((row) => (convert && row[name] !== null ? convert(row[name] as string) : row[name])),
    }));
    await file.write({ columnData, rowGroupSize: rows.length });
  }
  await file.finish();
}

function storageOf(column: Column): Storage {
  if (!isDecimal(column)) return storages[column.type] ?? text;
  const { length: precision = 0, decimals: scale = 0 } = column;
  const physical =
    precision <= 18 ? ({ type: "INT64" } as const) : ({ type: "FIXED_LEN_BYTE_ARRAY", type_length: 16 } as const);
  return { element: { ...physical, converted_type: "DECIMAL", precision, scale }, convert: toScaled };
}
