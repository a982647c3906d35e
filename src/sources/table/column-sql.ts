import { type RawBuilder, sql } from "kysely";
import pg from "pg";
import type { Column } from "../../model/datasource.ts";
import { isNumeric, isText } from "../../types/field.ts";
import type { Family } from "./source-column.ts";

export type Fragment = RawBuilder<unknown>;

/** A field, and the SQL expression that feeds it. */
export interface Binding {
  column: Column;
  value: Fragment;
  family: Family;
  length?: number | undefined;
  isUtf8: boolean;
}

/** Written out rather than bound, since a statement has room for only so many parameters and a module needs plain text. */
export function literal(text: string): Fragment {
  return sql.raw(pg.escapeLiteral(text));
}

/** A value as text that its field can read, mostly in canonical spelling already. Null stays null. */
export function asText({ column, value, family }: Binding): Fragment {
  switch (family) {
    case "boolean":
      return isNumeric(column) ? sql`${value}::integer::text` : sql`case when ${value} then 'X' else '' end`;
    case "bytea":
      return sql`upper(encode(${value}, 'hex'))`;
    case "money":
      return sql`${value}::numeric::text`;
    case "timestamp":
    case "timestamptz": {
      if (!column.type.startsWith("TIMESTAMP")) return sql`${value}::text`;
      const utc = family === "timestamp" ? value : sql`(${value} at time zone 'UTC')`;
      const spelled = sql`to_char(${utc}, 'YYYY-MM-DD"T"HH24:MI:SS.US"0Z"')`;
      // to_char would turn infinity into null and drop an era, where the field should refuse both.
      return sql`case when ${utc} >= '0001-01-01' and ${utc} < '10000-01-01'
        then ${column.type === "TIMESTAMP" ? sql`replace(${spelled}, '.0000000', '')` : spelled} else ${value}::text end`;
    }
    default:
      return sql`${value}::text`;
  }
}

export function comparesAsText({ column, family }: Binding): boolean {
  return isText(column) || column.type === "NUMC" || (column.type === "RAW" && family === "bytea");
}

/** What the field makes of any value that it accepts, for a field that `comparesAsText`. */
export function canonicalText(binding: Binding): Fragment {
  const { type, conversion, length = 0 } = binding.column;
  const text = sql`(coalesce(${asText(binding)}, '') collate "C")`;
  const padded = (digits: Fragment): Fragment => sql`lpad(ltrim(${digits}, '0'), ${sql.lit(length)}, '0')`;
  if (type === "NUMC") return padded(sql`regexp_replace(${text}, '[^0-9]', '', 'g')`);
  const trimmed = sql`rtrim(${text}, ' ')`;
  return conversion ? sql`case when ${trimmed} ~ '^[0-9]+$' then ${padded(trimmed)} else ${trimmed} end` : trimmed;
}
