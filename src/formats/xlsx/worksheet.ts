import { limits } from "../../model/limits.ts";
import { rowTooLarge } from "../../model/row-encoder.ts";
import { type Cell, type FileRow, isFilled, refuseLine, rowsPerBatch } from "../grid/grid.ts";
import { unpad } from "../grid/text-file.ts";
import type { XmlListener } from "../xml/xml-parser.ts";
import { type NumberStyle, plainNumber } from "./number-style.ts";
import type { XmlArchive } from "./xml-archive.ts";

const columnsPerSheet = 16_384;

/** Collects the text of a cell or shared string: its runs, without the phonetic ones. */
export function richText(): Required<XmlListener> & { take(): string } {
  let collected = "";
  let inText = false;
  let inPhonetics = false;
  return {
    open(element) {
      inPhonetics ||= element === "rPh";
      inText = (element === "t" || element === "v") && !inPhonetics;
    },
    text(text) {
      if (inText && collected.length <= limits.rowBytes) collected += text;
    },
    close(element) {
      inPhonetics &&= element !== "rPh";
      inText = false;
    },
    take() {
      const text = collected.replace(/_x([\dA-F]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
      collected = "";
      return text;
    },
  };
}

export async function* worksheetRows(
  archive: XmlArchive,
  path: string,
  { strings, styles }: { strings: string[]; styles: NumberStyle[] },
): AsyncIterable<FileRow[]> {
  const rows: FileRow[] = [];
  const content = richText();
  let row: { line: number; cells: Cell[]; fault?: string } = { line: 0, cells: [] };
  let cell = { column: -1, type: "n", style: plainNumber, hasFormula: false };
  let size = 0;

  const cellOf = (stored: string): Cell => {
    if (stored === "") return "";
    if (cell.type === "n") return cell.style(stored);
    if (cell.type === "b") return stored === "1" ? "TRUE" : "FALSE";
    return unpad(cell.type === "s" ? (strings[Number(stored)] ?? "") : stored);
  };

  const closeCell = (): void => {
    const stored = content.take();
    const value = cellOf(stored);
    size += typeof value === "string" ? value.length : stored.length;
    if (size > limits.rowBytes || cell.column >= columnsPerSheet) refuseLine(row.line, rowTooLarge);
    if (cell.hasFormula && stored === "" && cell.type === "n") {
      row.fault = "has a formula that was never calculated. Open the workbook in a spreadsheet program and save it";
    }
    if (stored === "") return;
    while (row.cells.length < cell.column) row.cells.push("");
    row.cells[cell.column] = value;
  };

  const listener: XmlListener = {
    text: content.text,
    open(element, attribute) {
      if (element === "row") {
        row = { line: Number(attribute("r") ?? row.line + 1), cells: [] };
        cell.column = -1;
        size = 0;
      } else if (element === "c") {
        const column = columnOf(attribute("r")) ?? cell.column + 1;
        const style = styles[Number(attribute("s") ?? 0)] ?? plainNumber;
        cell = { column, type: attribute("t") ?? "n", style, hasFormula: false };
      }
      cell.hasFormula ||= element === "f";
      content.open(element, attribute);
    },
    close(element) {
      content.close(element);
      if (element === "c") closeCell();
      else if (element === "row" && (row.fault || row.cells.some(isFilled))) rows.push(row);
    },
  };

  for await (const _ of archive.stream(path, listener)) {
    while (rows.length >= rowsPerBatch) yield rows.splice(0, rowsPerBatch);
  }
  if (rows.length > 0) yield rows;
}

/** "C7" gives 2. */
function columnOf(reference: string | undefined): number | undefined {
  const letters = reference?.match(/^[A-Z]+/)?.[0];
  return letters ? Array.from(letters).reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1 : undefined;
}
