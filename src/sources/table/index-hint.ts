import { sql } from "kysely";
import { type Binding, type Fragment, literal } from "./column-sql.ts";

const mostRanges = 200;
const uuid = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/;

/**
 * No index serves a comparison of canonical text. This condition on the bare column holds wherever
 * the canonical text is one of the values, so adding it changes no result, and a read by key finds its index.
 */
export function indexHint(binding: Binding, values: string[]): Fragment | undefined {
  const { column, value, family, length = Infinity } = binding;
  if (values.includes(column.initial)) return undefined;
  const among = (texts: string[], type: string): Fragment =>
    sql`${value} = any(array[${sql.join(texts.map(literal))}]::${sql.raw(type)}[])`;
  if (family === "integer")
    return values.every((text) => /^-?\d{1,18}$/.test(text)) ? among(values, "bigint") : undefined;
  if (family === "uuid") return values.every((text) => uuid.test(text)) ? among(values, "uuid") : undefined;
  if ((family !== "text" && family !== "char") || column.type === "NUMC") return undefined;

  if (column.conversion && length > column.length!) return undefined;
  const spellings = column.conversion ? values.flatMap(withFewerZeros) : values;
  if (family === "char") return among(spellings, "bpchar");
  if (spellings.length > mostRanges) return undefined;
  // In any collation, a text with trailing blanks sorts between the bare text and the text with a letter added.
  const ranges = spellings.map((text) => sql`${value} between ${literal(text)} and ${literal(`${text}z`)}`);
  return sql`(${sql.join(ranges, sql` or `)})`;
}

function withFewerZeros(text: string): string[] {
  const zeros = /^0*(?=\d+$)/.exec(text)?.[0].length ?? 0;
  return Array.from({ length: zeros + 1 }, (_, dropped) => text.slice(dropped));
}
