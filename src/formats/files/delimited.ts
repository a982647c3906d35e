import { limits } from "../../model/limits.ts";
import { rowTooLarge } from "../../model/row-encoder.ts";
import { type FileRow, isFilled, refuseLine, type Table } from "./table.ts";
import { type Cutter, type TextFile, unpad } from "./text-rows.ts";

/** Exports write ="007" so that a spreadsheet keeps the zeros. */
const textFormula = /^="([^"]*)"$/;

export function delimitedTable(file: TextFile, separator: string, quote = '"'): Table {
  return {
    format: { format: "delimited", encoding: file.encoding, separator, quote },
    rows: () => file.rows(delimitedCutter(separator, quote)),
  };
}

/** A row without quotes. It is cut only on demand, since most such rows are stored as they stand. */
class UnquotedRow implements FileRow {
  readonly line: number;
  readonly text: string;
  readonly #separator: string;
  #cells: string[] | undefined;

  constructor(line: number, text: string, separator: string) {
    this.line = line;
    this.text = text;
    this.#separator = separator;
  }

  get cells(): string[] {
    this.#cells ??= this.text.split(this.#separator).map(unpad);
    return this.#cells;
  }
}

/** RFC 4180, as well as blanks around a cell and quotes inside one that does not start with a quote. */
function delimitedCutter(separator: string, quote: string): Cutter {
  const badQuotes = `Quotes inside a quoted value are doubled. If ${quote} encloses nothing in this file, set "quote" to the empty text`;
  let row: { line: number; cells: string[]; fault?: string };
  let size = 0;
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
      if (quote === "" || !text.includes(quote)) {
        const unquoted = new UnquotedRow(line, text, separator);
        const startsFilled = text !== "" && text[0] !== separator && text[0] !== " ";
        return startsFilled || unquoted.cells.some(isFilled) ? unquoted : undefined;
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
