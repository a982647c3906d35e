import { sql } from "kysely";
import { isNumeric } from "../../types/field.ts";
import { type Binding, type Fragment, literal } from "./column-sql.ts";

interface TypedComparison {
  value: Fragment;
  /** A canonical value in the column's type, if that type can hold it exactly. */
  bound(value: string): Fragment | undefined;
}

const cast = (text: string, type: string): Fragment => sql`${literal(text)}::${sql.raw(type)}`;
/** Postgres would round a seventh decimal. */
const microseconds = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6}0*)?Z$/;

/** How the source compares a number, date or time just as the service does, if it can. */
export function typedComparison({ column, value, family }: Binding): TypedComparison | undefined {
  const { type } = column;
  const isExact = family === "integer" || family === "numeric";
  if (isNumeric(column)) {
    if (!isExact && family !== "float" && family !== "double") return undefined;
    if (type === "FLTP") {
      return {
        value: family === "double" ? value : sql`${value}::text::float8`,
        bound: (text) => cast(text, "float8"),
      };
    }
    return {
      value: isExact ? value : sql`${value}::text::numeric`,
      bound: (text) => cast(text, /^-?\d{1,18}$/.test(text) ? "bigint" : "numeric"),
    };
  }
  if ((type === "DATS" && family === "date") || (type === "TIMS" && family === "time")) {
    return { value, bound: (text) => (/^[\d:-]{8,10}$/.test(text) ? cast(text, family) : undefined) };
  }
  // Tables copied from SAP keep dates as eight digits, and time stamps as numbers.
  if (type === "DATS" && (family === "text" || family === "char")) {
    const digits = sql`regexp_replace(${value}::text collate "C", '[^0-9]', '', 'g')`;
    return {
      value: sql`nullif(nullif(${digits}, '00000000'), '')`,
      bound: (text) => literal(text.replaceAll("-", "")),
    };
  }
  if (!type.startsWith("TIMESTAMP")) return undefined;
  if (isExact)
    return { value: sql`nullif(${value}, 0)`, bound: (text) => cast(text.replace(/[-T:Z]/g, ""), "numeric") };
  if (family !== "timestamp" && family !== "timestamptz") return undefined;
  // Without a cast the bound takes the column's type, so a time stamp without a zone counts as UTC here too.
  return { value, bound: (text) => (microseconds.test(text) ? literal(text) : undefined) };
}
