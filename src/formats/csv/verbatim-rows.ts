import { isAscii } from "node:buffer";
import { verbatimLines } from "../../lines/verbatim-lines.ts";
import type { DataSource } from "../../model/datasource.ts";
import type { DecimalNotation } from "../../model/file-options.ts";
import type { Posting } from "../../model/posting.ts";
import type { Target } from "../../model/row-encoder.ts";
import type { Convention } from "../files/convention.ts";
import type { FileRow, Grid } from "../grid/grid.ts";

const mayBeDamaged = /[eE]\+|[.,]0(?!\d)/;

/** A file that a program wrote mostly has the stored columns in canonical form, so its rows are lines already. */
export function verbatimRows(
  source: DataSource,
  targets: Target[],
  { separator, quote = "" }: Grid["format"],
  notation: Convention<DecimalNotation>,
): ((row: FileRow) => Posting | undefined) | undefined {
  const isStoredOrder =
    targets.length === source.slots.length && source.slots.every((column, at) => targets[at] === column);
  if (separator === undefined || !isAscii(Buffer.from(separator + quote)) || !isStoredOrder) return undefined;
  const takeLine = verbatimLines(source, withTabs(separator, quote));
  const hasDecimals = source.slots.some(({ decimals }) => decimals);
  return ({ text, line }) =>
    text === undefined || (hasDecimals && notation.way !== "point") || mayBeDamaged.test(text)
      ? undefined
      : takeLine(text, line);
}

const tab = 9;
const words = new Int32Array(32 * 1024);
const scratch = Buffer.from(words.buffer);

/** Puts tabs between the cells and drops their quotes, in a third of the time of any way to do it on the string. */
function withTabs(separator: string, quote: string): (text: string) => string | undefined {
  const [between, around] = [separator.charCodeAt(0), quote.charCodeAt(0)];
  return (text) => {
    const isQuoted = quote !== "" && text.includes(quote);
    if (between === tab && !isQuoted) return text;
    if (text.length * 3 > scratch.length || (between !== tab && text.includes("\t"))) return undefined;
    const given = scratch.write(text);
    const length = isQuoted ? unquote(given, between, around) : swapSeparators(given, between);
    return length < 0 ? undefined : scratch.toString("utf8", 0, length);
  };
}

/** Four bytes at a time: `hits` has a 1 in each byte that is the separator. */
function swapSeparators(length: number, between: number): number {
  const fourOfThem = between * 0x01010101;
  for (let at = 0; at * 4 < length; at++) {
    const others = words[at]! ^ fourOfThem;
    const hits = ~(((others & 0x7f7f7f7f) + 0x7f7f7f7f) | others | 0x7f7f7f7f) >>> 7;
    words[at]! ^= Math.imul(hits, between ^ tab);
  }
  return length;
}

/** Gives the new length, or -1 if a value holds a tab. */
function unquote(length: number, between: number, around: number): number {
  let written = 0;
  let isInside = false;
  for (let at = 0; at < length; at++) {
    const byte = scratch[at]!;
    if (byte === around) isInside = !isInside;
    else if (isInside && byte === tab) return -1;
    else scratch[written++] = byte === between && !isInside ? tab : byte;
  }
  return written;
}
