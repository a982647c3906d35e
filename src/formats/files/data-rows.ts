import type { Target } from "../../model/row-encoder.ts";
import { changeModeColumn } from "../../types/field.ts";
import { type Cell, type FileRow, filledWidth, isFilled } from "../grid/grid.ts";
import type { Layout } from "./find-layout.ts";
import { isNumber } from "./local-numbers.ts";
import type { ColumnMatch, Purpose } from "./match-columns.ts";

const totalLabel = /^(?:\*+|(?:grand |sub)?totals?|sum|summe|gesamt(?:summe|ergebnis)?|ergebnis|result):?$/i;

/** The rows between header and footer. Without `footerRows`, a last row that looks like totals gets a fault. */
export async function* dataRows(
  { grid, header, headerRows }: Layout,
  targets: Target[],
  footerRows: number | undefined,
): AsyncIterable<FileRow[]> {
  const repeatsHeader = headerTest(header);
  let held: FileRow[] = [];
  let latest: FileRow | undefined;
  for await (const batch of grid.rows()) {
    const rows = held.concat(batch.filter((row) => row.line > headerRows && !repeatsHeader(row)));
    held = rows.splice(Math.max(rows.length - (footerRows ?? 1), 0));
    latest = rows.at(-1) ?? latest;
    if (rows.length > 0) yield rows;
  }
  const [last] = held;
  if (footerRows !== undefined || !last) return;
  const isDelivered = targets.includes(changeModeColumn);
  const fault = 'looks like a row of totals. Set "footerRows" to 1 to leave it out, or to 0 if it is data';
  yield [
    latest && !isDelivered && looksLikeTotals(last, latest) ? { line: last.line, cells: last.cells, fault } : last,
  ];
}

/** The cells of some columns, for a survey. */
export async function* valuesUnder(rows: AsyncIterable<FileRow[]>, columns: boolean[]): AsyncIterable<Cell[]> {
  if (!columns.includes(true)) return;
  for await (const batch of rows) yield batch.flatMap(({ cells }) => cells.filter((_, cell) => columns[cell]));
}

/** Lists repeat their header on each page, and so do files that were joined. */
function headerTest(header: FileRow | undefined): (row: FileRow) => boolean {
  if (!header || filledWidth(header) < 2) return () => false;
  const sameCells = ({ cells }: FileRow): boolean =>
    header.cells.every((heading, cell) => String(cells[cell]).trim() === String(heading));
  const start = String(header.cells[0]);
  return (row) => (row.text === undefined || row.text.includes(start)) && sameCells(row);
}

/** Only numbers, and a word such as "Total" that the row above does not have. */
function looksLikeTotals({ cells }: FileRow, above: FileRow): boolean {
  const filled = cells.filter(isFilled);
  const [word, ...others] = filled.filter((cell) => !isNumber(String(cell)));
  return filled.length > 1 && others.length === 0 && totalLabel.test(String(word)) && !above.cells.includes(word!);
}

/** Says why a row's cells cannot be laid on the columns, if they cannot. */
export function misfit(
  { cells, fault }: FileRow,
  { targets, leastCells }: ColumnMatch,
  purpose: Purpose,
  isSheet: boolean,
): string | undefined {
  if (fault) return fault;
  if (cells.length < leastCells) {
    return `is short: it has ${cells.length} of ${leastCells} columns. Is the file cut off? If this is a title or a footer, set "headerRows" or "footerRows"`;
  }
  // In text, a surplus cell is most often the second half of a value, and all cells between have moved.
  const hasShifted = cells.length > targets.length && !isSheet;
  if (hasShifted) {
    return `has ${cells.length} columns instead of ${targets.length}. A value that holds the separator needs quotes around it`;
  }
  const stray = purpose === "changes" ? cells.findIndex((cell, at) => !targets[at] && cell !== "") : -1;
  return stray < 0 ? undefined : `has a value in column ${stray + 1}, which belongs to no field`;
}
