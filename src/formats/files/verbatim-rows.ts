import type { DataSource } from "../../model/datasource.ts";
import type { DecimalNotation } from "../../model/file-options.ts";
import type { Posting } from "../../model/posting.ts";
import type { Target } from "../../model/row-encoder.ts";
import { verbatimLines } from "../verbatim-lines.ts";
import type { Convention } from "./convention.ts";
import type { FileRow } from "./table.ts";

/** A file that a program wrote mostly has the stored columns in canonical spelling, so its rows are lines already. */
export function verbatimRows(
  source: DataSource,
  targets: Target[],
  separator: string | undefined,
  notation: Convention<DecimalNotation>,
): ((row: FileRow) => Posting | undefined) | undefined {
  const isStoredOrder =
    targets.length === source.slots.length && source.slots.every((column, at) => targets[at] === column);
  if (separator === undefined || !isStoredOrder) return undefined;
  const takeLine = verbatimLines(source);
  const hasDecimals = source.slots.some(({ decimals }) => decimals);
  return ({ text, line }) =>
    text === undefined || (hasDecimals && notation.way !== "point") ? undefined : takeLine(text, line, separator);
}
