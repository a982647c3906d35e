import type { DataSource } from "../../model/datasource.ts";
import type { DecimalNotation } from "../../model/file-options.ts";
import type { Posting } from "../../model/posting.ts";
import type { Target } from "../../model/row-encoder.ts";
import { verbatimLines } from "../verbatim-lines.ts";
import type { Convention } from "./convention.ts";
import type { FileRow, Table } from "./table.ts";

/** A file that a program wrote mostly has the stored columns in canonical spelling, so its rows are lines already. */
export function verbatimRows(
  source: DataSource,
  targets: Target[],
  { separator, quote = "" }: Table["format"],
  notation: Convention<DecimalNotation>,
): ((row: FileRow) => Posting | undefined) | undefined {
  const isStoredOrder =
    targets.length === source.slots.length && source.slots.every((column, at) => targets[at] === column);
  if (separator === undefined || !isStoredOrder) return undefined;
  const takeLine = verbatimLines(source, withTabs(separator, quote));
  const hasDecimals = source.slots.some(({ decimals }) => decimals);
  return ({ text, line }) =>
    text === undefined || (hasDecimals && notation.way !== "point") ? undefined : takeLine(text, line);
}

const tab = 9;
const units = new Uint16Array(64 * 1024);
const scratch = Buffer.from(units.buffer);

/** Puts tabs between the cells and drops their quotes, in half the time of any way to do it on the string. */
function withTabs(separator: string, quote: string): (text: string) => string | undefined {
  const [between, around] = [separator.charCodeAt(0), quote === "" ? -1 : quote.charCodeAt(0)];
  return (text) => {
    if (between === tab && (quote === "" || !text.includes(quote))) return text;
    if (text.length > units.length) return undefined;
    scratch.write(text, "utf16le");
    const length = swapSeparators(text.length, between, around);
    return length < 0 ? undefined : scratch.toString("utf16le", 0, length * 2);
  };
}

/** Gives the new length, or -1 if a value holds a tab. */
function swapSeparators(length: number, between: number, around: number): number {
  let written = 0;
  for (let at = 0; at < length; at++) {
    const unit = units[at]!;
    if (unit === between) units[written++] = tab;
    else if (unit === tab) return -1;
    else if (unit !== around) units[written++] = unit;
    else {
      for (at++; at < length && units[at] !== around; at++) {
        if (units[at] === tab) return -1;
        units[written++] = units[at]!;
      }
    }
  }
  return written;
}
