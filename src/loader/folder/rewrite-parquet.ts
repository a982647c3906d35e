// Gives the columns of a file that was written earlier the types that their fields have now. No value changes.
import { writeFile } from "node:fs/promises";
import { asyncBufferFromFile, parquetMetadataAsync, parquetRead, type SchemaElement } from "hyparquet";
import { ParquetFile, parquetColumn } from "../../core/formats/output/parquet-encoder.ts";
import { sameJson } from "../../core/model/definition.ts";
import { fromScaled } from "../../core/types/decimal.ts";
import type { Field } from "../../core/types/field.ts";
import { isNumeric, valueReader } from "../../core/types/registry.ts";

/** A value as the file stores it, whatever its annotation says. */
type Stored = boolean | number | bigint | Uint8Array;

interface Conversion {
  element: SchemaElement;
  convert(value: Stored): unknown;
}

export async function hasOtherTypes(path: string, fields: Field[]): Promise<boolean> {
  const { schema } = await parquetMetadataAsync(await asyncBufferFromFile(path));
  return schema.slice(1).some((was) => conversionOf(was, fields).element !== was);
}

/** `without` names columns that are left out. */
export function rewriteParquet(from: string, to: string, fields: Field[], without: string[] = []): Promise<void> {
  return writeFile(to, rewritten(from, fields, without));
}

async function* rewritten(path: string, fields: Field[], without: string[]): AsyncGenerator<Buffer> {
  const file = await asyncBufferFromFile(path);
  const found = await parquetMetadataAsync(file);
  const kept = found.schema.slice(1).filter(({ name }) => !without.includes(name));
  const conversions = kept.map((was) => conversionOf(was, fields));
  // With its annotations, the reader would round decimals and time stamps.
  const metadata = { ...found, schema: found.schema.map(({ converted_type, logical_type, ...bare }) => bare) };
  const output = new ParquetFile(conversions.map(({ element }) => element));
  let rowStart = 0;
  for (const { num_rows } of found.row_groups) {
    let rows: (Stored | null)[][] = [];
    await parquetRead({
      file,
      metadata,
      columns: kept.map(({ name }) => name),
      utf8: false,
      rowStart,
      rowEnd: rowStart + Number(num_rows),
      onComplete: (read) => (rows = read),
    });
    yield output.rowGroup(
      conversions.map(({ convert }, index) => rows.map((row) => (row[index] == null ? null : convert(row[index])))),
    );
    rowStart += rows.length;
  }
  yield output.footer();
}

function conversionOf(was: SchemaElement, fields: Field[]): Conversion {
  const kept = {
    element: was,
    convert: (value: Stored) => (was.converted_type === "DECIMAL" ? unscaled(value) : value),
  };
  const field = fields.find(({ name }) => name === was.name);
  if (!field) return kept;
  const now = parquetColumn(field);
  const element = {
    ...now.element,
    repetition_type: was.repetition_type === "OPTIONAL" ? was.repetition_type : now.element.repetition_type,
  };
  const formOf = ({ type, precision, scale, logical_type, converted_type }: SchemaElement): unknown[] => [
    type,
    precision,
    scale,
    logical_type ?? converted_type,
  ];
  if (sameJson(formOf(was), formOf(element))) {
    return was.repetition_type === element.repetition_type && was.converted_type === element.converted_type
      ? kept
      : { ...kept, element };
  }
  const [textOf, read] = [textReader(was, field), valueReader(field)];
  return textOf ? { element, convert: (value) => now.convert(read(textOf(value))) } : kept;
}

/** For numbers, which are widened, and for the two types of release 0.2.0 that are text now. */
function textReader(
  { type, converted_type, logical_type, scale = 0 }: SchemaElement,
  field: Field,
): ((value: Stored) => string) | undefined {
  if (logical_type?.type === "UUID") return (value) => Buffer.from(value as Uint8Array).toString("hex");
  if (logical_type?.type === "TIME")
    return (value) => timeOfDay(Number(value) * (logical_type.unit === "MILLIS" ? 1000 : 1));
  if (!isNumeric(field) || logical_type) return undefined;
  if (converted_type === "DECIMAL") return (value) => fromScaled(unscaled(value), scale);
  const isNumber = !converted_type && ["INT32", "INT64", "FLOAT", "DOUBLE"].includes(type!);
  return isNumber ? (value) => (Object.is(value, -0) ? "-0" : String(value)) : undefined;
}

function unscaled(value: Stored): bigint {
  return value instanceof Uint8Array
    ? BigInt.asIntN(8 * value.length, BigInt(`0x${Buffer.from(value).toString("hex")}`))
    : BigInt(value);
}

function timeOfDay(microseconds: number): string {
  const seconds = Math.floor(microseconds / 1e6);
  const time = [seconds / 3600, (seconds / 60) % 60, seconds % 60]
    .map((part) => String(Math.floor(part)).padStart(2, "0"))
    .join(":");
  return microseconds % 1e6 === 0 ? time : `${time}.${String(microseconds % 1e6).padStart(6, "0")}`;
}
