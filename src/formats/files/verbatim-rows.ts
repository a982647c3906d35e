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
  if (separator === undefined || Buffer.byteLength(separator) !== 1 || !isStoredOrder) return undefined;
  const takeLine = verbatimLines(source, separator === "\t" ? undefined : tabsFor(separator));
  const hasDecimals = source.slots.some(({ decimals }) => decimals);
  return ({ text, line }) =>
    text === undefined || (hasDecimals && notation.way !== "point") ? undefined : takeLine(text, line);
}

const tab = 9;
const scratch = Buffer.allocUnsafe(64 * 1024);

/** Swaps the bytes, which takes half as long as any way to do it on the string. A tab in a value gives no line. */
function tabsFor(separator: string): (text: string) => string | undefined {
  const byte = separator.charCodeAt(0);
  return (text) => {
    if (text.length * 3 > scratch.length) return undefined;
    const length = scratch.write(text);
    for (let at = 0; at < length; at++) {
      const found = scratch[at];
      if (found === byte) scratch[at] = tab;
      else if (found === tab) return undefined;
    }
    return scratch.toString("utf8", 0, length);
  };
}
