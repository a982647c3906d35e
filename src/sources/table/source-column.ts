import type pg from "pg";
import { type PostgresColumn, postgresColumn } from "../../types/postgres-column.ts";

export interface SourceColumn extends pg.FieldDef, PostgresColumn {
  /** The field that it feeds. */
  fieldName: string;
}

export function sourceColumn(described: pg.FieldDef, place: number, moneyDecimals: number): SourceColumn {
  const column = postgresColumn(described.dataTypeID, described.dataTypeModifier, moneyDecimals);
  return { ...described, ...column, fieldName: fieldNameOf(described.name, place) };
}

/** "Order date" feeds ORDER_DATE, and "Größe" feeds GROSSE. */
function fieldNameOf(columnName: string, place: number): string {
  const capitals = columnName.toUpperCase().normalize("NFKD").replace(/\p{M}/gu, "");
  if (/^(?:\/\w+\/)?\w+$/.test(capitals)) return capitals;
  return capitals.replace(/\W+/g, "_").replace(/^_|_$/g, "") || `COLUMN_${place + 1}`;
}
