import { limits } from "../../model/limits.ts";
import { rowTooLarge } from "../../model/row-encoder.ts";
import { type Grid, isFilled, mostCells, refuseLine, tooManyCells } from "../grid/grid.ts";
import { type Cutter, type TextFile, unpad } from "../grid/text-file.ts";
import { type Dialect, PlainRow, plainRowTest } from "./plain-row.ts";

/** Exports write ="007" so that a spreadsheet keeps the zeros. */
const textFormula = /^="([^"]*)"$/;

export function csvGrid(file: TextFile, separator: string, quote = '"'): Grid {
  return {
    format: { format: "delimited", encoding: file.encoding, separator, quote },
    rows: (withEmptyOnes = false) => file.rows(csvCutter({ separator, quote }, withEmptyOnes)),
  };
}

/** RFC 4180, as well as blanks around a cell and quotes inside one that does not start with a quote. */
function csvCutter(dialect: Dialect, withEmptyOnes: boolean): Cutter {
  const { separator, quote } = dialect;
  const badQuotes = `Quotes inside a quoted value are doubled. If ${quote} encloses nothing in this file, set "quote" to the empty text`;
  const isPlain = plainRowTest(dialect);
  /** `widths` has the number of cells in each of its lines if quotes were text. */
  let row: {
    line: number;
    cells: string[];
    quoted: number[];
    padded?: Map<number, string>;
    widths: Set<number>;
    size: number;
    fault?: string;
  };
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
      const start = at;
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
      const cell = quoted ?? (bare.startsWith("=") ? bare.replace(textFormula, "$1") : bare);
      if (quoted !== undefined || cell !== bare) row.quoted.push(row.cells.length);
      else if (bare.length < end - start)
        row.padded = (row.padded ?? new Map()).set(row.cells.length, text.slice(start, end));
      if (row.cells.push(cell) > mostCells) refuseLine(row.line, tooManyCells);
      quoted = undefined;
      at = end + 1;
    }
  };

  return (text, line, ending, rows) => {
    if (quoted === undefined) {
      if (text === "" && !(withEmptyOnes && ending)) return;
      if (isPlain(text)) {
        const plain = new PlainRow(line, text, ending, dialect);
        if (withEmptyOnes || !plain.isEmpty) rows.push(plain);
        return;
      }
      row = { line, cells: [], quoted: [], widths: new Set(), size: 0 };
    }
    readCells(text);
    if (line > row.line || quoted !== undefined)
      row.widths.add(text === "" ? 0 : text.split(separator, mostCells).length);
    if (quoted !== undefined && ending !== "") {
      quoted += ending;
      row.size += text.length + ending.length;
      if (row.size > limits.rowBytes) refuseLine(row.line, `${rowTooLarge}; is a quote left open?`);
      return;
    }
    const { cells, padded, widths, quoted: columns } = row;
    const fault = quoted === undefined ? row.fault : `opens a quote that is never closed. ${badQuotes}`;
    if (!fault && !cells.some(isFilled)) return;
    widths.delete(0);
    const hasDoubtfulQuote = cells.length > 1 && columns.length === 1 && widths.size === 1 && widths.has(cells.length);
    rows.push({
      line: row.line,
      cells,
      fault,
      padded,
      ending,
      hasDoubtfulQuote,
      isQuoted: (column) => columns.includes(column),
    });
  };
}
