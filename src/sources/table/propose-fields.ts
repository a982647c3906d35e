import { sql } from "kysely";
import pg from "pg";
import type { FieldInput } from "../../model/definition.ts";
import type { ColumnFamily as Family } from "../../types/postgres-column.ts";
import type { SourceSession } from "../connections/source-session.ts";
import type { Relation } from "./relation.ts";
import type { SourceColumn } from "./source-column.ts";

const modifierOffset = 4;

type FieldType = Omit<FieldInput, "name">;

const longestChar = 30_000;
const mostDigits = 37;
/** For a numeric column that states no scale. A value that does not fit fails the extraction; none is rounded. */
const openScale = 14;

const fixedTypes: Partial<Record<Family, FieldType>> = {
  money: { type: "DEC", length: 19, decimals: 2 },
  float: { type: "FLTP" },
  double: { type: "FLTP" },
  date: { type: "DATS" },
  time: { type: "TIMS" },
  boolean: { type: "CHAR", length: 1 },
  bytea: { type: "RAW" },
  uuid: { type: "CHAR", length: 36 },
};

/** One field for each column. The primary key becomes the key, and comments become labels. */
export async function proposeFields(session: SourceSession, { table, columns }: Relation): Promise<FieldInput[]> {
  const { rows } = await session.query(sql<{ name: string; key: boolean; label: string | null }>`
    select attname as name, col_description(attrelid, attnum) as label,
           exists (select from pg_constraint where conrelid = attrelid and contype = 'p' and attnum = any(conkey)) as key
    from pg_attribute where attrelid = ${table?.oid ?? null} and attnum > 0`);
  return columns.map((column) => {
    const { key = false, label } = rows.find(({ name }) => name === column.name) ?? {};
    const oneLine = label
      ?.replace(/\p{Cc}+/gu, " ")
      .slice(0, 255)
      .toWellFormed();
    return { name: column.fieldName, ...typeOf(column), key, ...(oneLine && { label: oneLine }) };
  });
}

function typeOf({ family, length, dataTypeID, dataTypeModifier }: SourceColumn): FieldType {
  const { INT2, INT4 } = pg.types.builtins;
  switch (family) {
    case "integer":
      return { type: dataTypeID === INT2 ? "INT2" : dataTypeID === INT4 ? "INT4" : "INT8" };
    case "numeric":
      return decimalType(dataTypeModifier);
    case "timestamp":
    case "timestamptz":
      return { type: dataTypeModifier === 0 ? "TIMESTAMP" : "TIMESTAMPL" };
    default:
      return fixedTypes[family] ?? (length && length <= longestChar ? { type: "CHAR", length } : { type: "STRING" });
  }
}

/** The modifier holds the precision in its upper half, and the scale, which may be negative, in its lowest 11 bits. */
function decimalType(modifier: number): FieldType {
  if (modifier < 0) return { type: "DEC", length: mostDigits, decimals: openScale };
  const sizes = modifier - modifierOffset;
  const [precision, scale] = [sizes >> 16, (sizes << 21) >> 21];
  const length = Math.min(Math.max(precision, scale, precision - scale), mostDigits);
  return { type: "DEC", length, decimals: Math.min(Math.max(scale, 0), length) };
}
