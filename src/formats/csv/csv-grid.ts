import { limits } from "../../model/limits.ts";
import { rowTooLarge } from "../../model/row-encoder.ts";
import { type FileRow, type Grid, isFilled, refuseLine } from "../grid/grid.ts";
import { type Cutter, type TextFile, unpad } from "../grid/text-file.ts";

/** Exports write ="007" so that a spreadsheet keeps the zeros. */
const textFormula = /^="([^"]*)"$/;

export function csvGrid(file: TextFile, separator: string, quote = '"'): Grid {
  return {
    format: { format: "delimited", encoding: file.encoding, separator, quote },
    rows: () => file.rows(delimitedCutter(separator, quote)),
  };
}

/** A row whose quotes, if it has any, only enclose whole cells. It is cut on demand, since most are stored as they stand. */
class PlainRow implements FileRow {
  readonly line: number;
  readonly text: string;
  readonly #cut: (text: string) => string[];
  #cells: string[] | undefined;

  constructor(line: number, text: string, cut: (text: string) => string[]) {
    this.line = line;
    this.text = text;
    this.#cut = cut;
  }

  get cells(): string[] {
    this.#cells ??= this.#cut(this.text);
    return this.#cells;
  }
}

/** A longer row could overflow the stack of the RegExp engine. */
const longestPlainlyQuoted = 50_000;

function plainlyQuoted(separator: string, quote: string): RegExp {
  const [between, around] = [separator, quote].map((text) => `\\u${text.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const cell = `(?:${around}[^${around}]*${around}|[^${around}${between}]*)`;
  return new RegExp(`^${cell}(?:${between}${cell})*$`);
}

/** Cuts a row in which the separator may stand between quotes, and a quote only around a cell. */
function cutPlainly(text: string, separator: string, quote: string): string[] {
  const cells: string[] = [];
  for (let start = 0, end = 0; start <= text.length; start = end + 1) {
    const isQuoted = text[start] === quote;
    end = isQuoted ? text.indexOf(quote, start + 1) + 1 : text.indexOf(separator, start);
    if (end < 0) end = text.length;
    cells.push(isQuoted ? text.slice(start + 1, end - 1) : unpad(text.slice(start, end)));
  }
  return cells;
}

/** RFC 4180, as well as blanks around a cell and quotes inside one that does not start with a quote. */
function delimitedCutter(separator: string, quote: string): Cutter {
  const badQuotes = `Quotes inside a quoted value are doubled. If ${quote} encloses nothing in this file, set "quote" to the empty text`;
  let row: { line: number; cells: string[]; fault?: string };
  let size = 0;
  const plainPattern = quote === "" || quote === separator ? undefined : plainlyQuoted(separator, quote);
  const isPlain = (text: string): boolean =>
    quote === "" || !text.includes(quote) || (text.length < longestPlainlyQuoted && plainPattern?.test(text) === true);
  const cut = (text: string): string[] => cutPlainly(text, separator, quote);
  /** What has been read of a quoted cell that is not closed yet. */
  let quoted: string | undefined;

  const skipBlanks = (text: string, from: number): number => {
    let at = from;
    while (text[at] === " " && separator !== " ") at++;
    return at;
  };

  /** Adds a line's cells to the row, and stops short if a quoted one goes on in the next line. */
  const readCells = (text: string): void => {
    for (let at = 0; at <= text.length; ) {
      if (quoted === undefined) {
        at = skipBlanks(text, at);
        if (text[at] === quote) {
          quoted = "";
          at++;
        }
      }
      while (quoted !== undefined) {
        const next = text.indexOf(quote, at);
        quoted += text.slice(at, next < 0 ? undefined : next);
        if (next < 0) return;
        at = next + 1;
        if (text[at] !== quote) break;
        quoted += quote;
        at++;
      }
      const next = text.indexOf(separator, at);
      const end = next < 0 ? text.length : next;
      const bare = unpad(text.slice(at, end));
      if (quoted !== undefined && bare !== "") row.fault = `has text after a closing quote. ${badQuotes}`;
      row.cells.push(quoted ?? (bare.startsWith("=") ? bare.replace(textFormula, "$1") : bare));
      quoted = undefined;
      at = end + 1;
    }
  };

  return (text, line, ending) => {
    if (quoted === undefined) {
      if (isPlain(text)) {
        const plain = new PlainRow(line, text, cut);
        const first = text[text[0] === quote ? 1 : 0] ?? separator;
        const startsFilled = first !== separator && first !== " " && first !== quote;
        return startsFilled || plain.cells.some(isFilled) ? plain : undefined;
      }
      row = { line, cells: [] };
      size = 0;
    }
    readCells(text);
    if (quoted === undefined) return row.fault || row.cells.some(isFilled) ? row : undefined;
    if (ending === "") return { ...row, fault: `opens a quote that is never closed. ${badQuotes}` };
    quoted += ending;
    size += text.length + ending.length;
    if (size > limits.rowBytes) refuseLine(row.line, `${rowTooLarge}; is a quote left open?`);
    return undefined;
  };
}
