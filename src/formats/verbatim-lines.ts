import type { DataSource } from "../model/datasource.ts";
import { limits } from "../model/limits.ts";
import type { Posting } from "../model/posting.ts";
import { exceeds, verbatimInput } from "../model/row-encoder.ts";

/** After this many misses in a row, only every so many rows are tried, since a miss costs time as well. */
const patience = 16;
/** The pattern for 1,000 fields stalls the process while it is compiled. */
const mostFields = 300;
const linePatterns = new WeakMap<DataSource, RegExp>();

/** Matches most lines that are right as they stand, and no others. It captures the key's values. */
function linePattern(source: DataSource): RegExp {
  let pattern = linePatterns.get(source);
  if (!pattern) {
    const values = source.slots.map(
      (column) => `(${column.key ? "" : "?:"}${verbatimInput(source, column) ?? "(?!)"})`,
    );
    pattern = new RegExp(`^${values.join("\t")}$`);
    linePatterns.set(source, pattern);
  }
  return pattern;
}

/**
 * Checks tab-separated values in stored order as a whole, without cutting them into cells. This only ever accepts:
 * a text that is not a line as it stands gives nothing, and is left to the row encoder.
 */
export function verbatimLines(
  source: DataSource,
  withTabs: (text: string) => string | undefined = (text) => text,
): (text: string, at: number) => Posting | undefined {
  if (source.slots.length > mostFields) return () => undefined;
  const pattern = linePattern(source);
  let misses = 0;

  return (text, at) => {
    if (++misses > patience && misses % patience !== 0) return undefined;
    const line = withTabs(text);
    if (line === undefined) return undefined;
    const keys = pattern.exec(line)?.slice(1);
    if (!keys || (source.keyed && keys.every((value) => value === ""))) return undefined;
    const key = keys.join("\t");
    if (exceeds(key, limits.keyBytes) || exceeds(line, limits.rowBytes)) return undefined;
    misses = 0;
    return { action: "put", key, line, at };
  };
}
