import type { DataSource } from "../../model/datasource.ts";
import type { DecimalNotation } from "../../model/file-options.ts";
import { limits } from "../../model/limits.ts";
import type { Posting } from "../../model/posting.ts";
import { exceeds, type Target } from "../../model/row-encoder.ts";
import { verbatimPattern } from "../../model/values/value-reader.ts";
import type { Convention } from "./convention.ts";
import type { FileRow } from "./table.ts";

/** After this many misses in a row, only every so many rows are tried, since a miss costs time as well. */
const patience = 16;
/** The pattern for 1,000 fields stalls the process while it is compiled. */
const mostFields = 300;
const linePatterns = new WeakMap<DataSource, RegExp>();

/** Matches most lines that are right as they stand, and no others. It captures the key's values. */
function linePattern(source: DataSource): RegExp {
  let pattern = linePatterns.get(source);
  if (!pattern) {
    const values = source.slots.map((column) => `(${column.key ? "" : "?:"}${verbatimPattern(column) ?? "(?!)"})`);
    pattern = new RegExp(`^${values.join("\t")}$`);
    linePatterns.set(source, pattern);
  }
  return pattern;
}

/**
 * A file that a program wrote mostly has the stored columns in canonical spelling. Such a row is checked as a whole,
 * and never cut into cells. This only ever accepts: any other row gives nothing, and is left to the row encoder.
 */
export function verbatimRows(
  source: DataSource,
  targets: Target[],
  separator: string | undefined,
  notation: Convention<DecimalNotation>,
): ((row: FileRow) => Posting | undefined) | undefined {
  const isStoredOrder =
    targets.length === source.slots.length && source.slots.every((column, at) => targets[at] === column);
  if (separator === undefined || !isStoredOrder || targets.length > mostFields) return undefined;
  const pattern = linePattern(source);
  const hasDecimals = source.slots.some(({ decimals }) => decimals);
  let misses = 0;

  return ({ text, line: at }) => {
    if (text === undefined || (hasDecimals && notation.way !== "point")) return undefined;
    if (++misses > patience && misses % patience !== 0) return undefined;
    if (separator !== "\t" && text.includes("\t")) return undefined;
    const line = separator === "\t" ? text : text.split(separator).join("\t");
    const keys = pattern.exec(line)?.slice(1);
    if (!keys || (source.keyed && keys.every((value) => value === ""))) return undefined;
    const key = keys.join("\t");
    if (exceeds(key, limits.keyBytes) || exceeds(line, limits.rowBytes)) return undefined;
    misses = 0;
    return { action: "put", key, line, at };
  };
}
