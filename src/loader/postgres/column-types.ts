import type { Field } from "../../client/client.ts";
import { isDecimal, isNumeric, isText } from "../../types/field.ts";

const fixedTypes: Partial<Record<Field["type"], string>> = {
  DATS: "date",
  TIMS: "time without time zone",
  INT1: "smallint",
  INT2: "smallint",
  INT4: "integer",
  INT8: "bigint",
  FLTP: "double precision",
  TIMESTAMP: "timestamp with time zone",
  // Postgres would round away the seventh decimal. As ISO text it still sorts and casts.
  TIMESTAMPL: "text",
  RAW: "bytea",
};

const integerDigits: Record<string, number> = { INT4: 10, INT8: 19 };
const floatDigits: Record<string, number> = { real: 6, "double precision": 15 };
const systemColumns = new Set(["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"]);

/** Spelled as Postgres's `format_type` spells it. */
export function columnType(field: Field): string {
  const [length, decimals] = [Number(field.length), Number(field.decimals)];
  if (isDecimal(field)) return `numeric(${length},${decimals})`;
  if (isText(field) || field.type === "NUMC") return length ? `character varying(${length})` : "text";
  return fixedTypes[field.type]!;
}

/** In small letters, which SQL needs no quotes for. */
export function columnName({ name }: Field): string {
  return systemColumns.has(name.toLowerCase()) ? name : name.toLowerCase();
}

/** Postgres rounds into these without a word, where it would reject any other value that does not fit. */
export function wouldRound(field: Field, type: string): boolean {
  if (field.type.startsWith("TIMESTAMP")) {
    return type === "date" || (field.type === "TIMESTAMP" ? /^time\b/ : /^time/).test(type);
  }
  const scale = type === "money" ? "2" : /^numeric\(\d+,(-?\d+)\)$/.exec(type)?.[1];
  if (field.type === "FLTP") return scale !== undefined || type === "real";
  if (!isNumeric(field)) return false;
  if (scale !== undefined) return Number(scale) < (field.decimals ?? 0);
  const digits = isDecimal(field) ? field.length! : (integerDigits[field.type] ?? 0);
  return digits > (floatDigits[type] ?? Number.POSITIVE_INFINITY);
}
