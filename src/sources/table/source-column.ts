import pg from "pg";

/** What matters about a column's type for reading and comparing it. Domains count as their base type. */
export type Family =
  | "text"
  | "char"
  | "integer"
  | "numeric"
  | "money"
  | "float"
  | "double"
  | "date"
  | "time"
  | "timestamp"
  | "timestamptz"
  | "boolean"
  | "bytea"
  | "uuid"
  | "other";

export interface SourceColumn extends pg.FieldDef {
  family: Family;
  /** The field that it feeds. */
  fieldName: string;
  /** The most characters that it holds, if it is text with a limit. */
  length: number | undefined;
}

const types = pg.types.builtins;
const families = new Map<number, Family>([
  [types.TEXT, "text"],
  [types.VARCHAR, "text"],
  [types.BPCHAR, "char"],
  [types.INT2, "integer"],
  [types.INT4, "integer"],
  [types.INT8, "integer"],
  [types.NUMERIC, "numeric"],
  [types.MONEY, "money"],
  [types.FLOAT4, "float"],
  [types.FLOAT8, "double"],
  [types.DATE, "date"],
  [types.TIME, "time"],
  [types.TIMESTAMP, "timestamp"],
  [types.TIMESTAMPTZ, "timestamptz"],
  [types.BOOL, "boolean"],
  [types.BYTEA, "bytea"],
  [types.UUID, "uuid"],
]);

/** Postgres adds this to the sizes in a type modifier. */
export const modifierOffset = 4;

export function sourceColumn(described: pg.FieldDef, place: number): SourceColumn {
  const family = families.get(described.dataTypeID) ?? "other";
  const isSized = (family === "text" || family === "char") && described.dataTypeModifier >= 0;
  const length = isSized ? described.dataTypeModifier - modifierOffset : undefined;
  return { ...described, family, length, fieldName: fieldNameOf(described.name, place) };
}

/** "Order date" feeds ORDER_DATE, and "Größe" feeds GROSSE. */
function fieldNameOf(columnName: string, place: number): string {
  const capitals = columnName.toUpperCase().normalize("NFKD").replace(/\p{M}/gu, "");
  if (/^(?:\/\w+\/)?\w+$/.test(capitals)) return capitals;
  return capitals.replace(/\W+/g, "_").replace(/^_|_$/g, "") || `COLUMN_${place + 1}`;
}
