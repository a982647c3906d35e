import type { Grid } from "../grid/grid.ts";
import { type Cutter, paddedRow, type TextFile } from "../grid/text-file.ts";

const rule = /^(?=.*---)[-|+: ]+$/;

/** Recognizes the lists that SAP GUI saves. They never quote, and they repeat their title on each page. */
export function listGrid(file: TextFile): Grid | undefined {
  const { head, encoding } = file;
  const listOf = (separator: string, cutter: () => Cutter): Grid => ({
    format: { format: "delimited", encoding, separator, quote: "" },
    rows: () => file.rows(cutter()),
  });
  if (head.some((text, at) => text.startsWith("|") && rule.test(head[at + 1] ?? ""))) return listOf("|", framedCutter);

  const at = head.findIndex((text) => /^\t+\S/.test(text));
  const [above = "", header, below, first] = [head[at - 1], head[at], head[at + 1], head[at + 2]];
  const standsApart = header !== undefined && above.trim() === "" && below?.trim() === "" && first?.startsWith("\t");
  return standsApart ? listOf("\t", () => tabbedCutter(head.slice(0, at), header)) : undefined;
}

/** "Unconverted": padded cells between bars, with dashed rules. */
function framedCutter(): Cutter {
  /** Where the bars stand in the header. They tell a bar in a text from one between cells. */
  let bars: number[] = [];
  let previous = "";
  const isAligned = (text: string): boolean => text.length - 1 === bars.at(-1) && bars.every((at) => text[at] === "|");

  return (padded, line) => {
    const text = padded.trimEnd();
    const isRule = rule.test(text);
    // A box with the list's statistics may stand above the header, and has fewer bars.
    if (isRule && !isAligned(previous) && previous.split("|").length > bars.length + 1) {
      bars = Array.from(previous.matchAll(/\|/g), ({ index }) => index);
    }
    previous = isRule ? "" : text;
    if (isRule || !text.includes("|")) return undefined;
    if (!text.startsWith("|") || !text.endsWith("|")) {
      return paddedRow(line, text.split("|"), "is short: it lacks a bar at its start or end. Is the file cut off?");
    }
    if (!isAligned(text)) return paddedRow(line, text.slice(1, -1).split("|"));
    return paddedRow(
      line,
      bars.slice(1).map((end, cell) => text.slice(bars[cell]! + 1, end)),
    );
  };
}

/** "Text with tabs": an empty first column, and no tabs for the empty cells at the end of a row. */
function tabbedCutter(titles: string[], header: string): Cutter {
  const withoutPageNumber = (text: string): string => text.replace(/[\d\s]+/g, "");
  const pageTitles = new Set(titles.map(withoutPageNumber).filter((title) => title !== ""));
  const width = header.split("\t").length;
  return (text, line, ending) => {
    if (!text.startsWith("\t") && pageTitles.has(withoutPageNumber(text))) return undefined;
    const cells = text.split("\t");
    while (ending !== "" && cells.length < width) cells.push("");
    return paddedRow(line, cells);
  };
}
