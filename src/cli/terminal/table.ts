import { printable } from "./printable.ts";

export type Printable = string | number | boolean | null | undefined;
/** Each heading, with what its column shows. */
export type Columns<Item> = Record<string, (item: Item) => Printable>;

const twoCellsWide = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}]/gu;
const amount = /^-?(\d[\d,]*(\.\d+)?( ?(%|[KMGT]i)?B?))?$/;

/** Columns of amounts align right. */
export function table<Item>(items: Item[], columns: Columns<Item>): string {
  const aligned = Object.entries(columns).map(([heading, cellOf]) => {
    const cells = items.map((item) => textOf(cellOf(item)));
    return align(
      [printable(heading.toUpperCase()), ...cells],
      cells.every((cell) => amount.test(cell)),
    );
  });
  const lineAt = (row: number): string => aligned.map((cells) => cells[row]).join("  ");
  return Array.from({ length: items.length + 1 }, (_, row) => lineAt(row).trimEnd()).join("\n");
}

/** Rows of a DataSource, under their field names. */
export function rowTable(rows: Record<string, Printable>[]): string {
  const names = Object.keys(rows[0] ?? {});
  return table(rows, Object.fromEntries(names.map((name) => [name, (row: Record<string, Printable>) => row[name]])));
}

/** A line for each fact that has a value. */
export function facts(values: Record<string, Printable>): string {
  const given = Object.entries(values).filter(([, value]) => textOf(value) !== "");
  const labels = align(given.map(([label]) => `${printable(label)}:`));
  return given.map(([, value], row) => `${labels[row]}  ${textOf(value)}`).join("\n");
}

function textOf(cell: Printable): string {
  if (typeof cell === "boolean") return cell ? "yes" : "no";
  return printable(String(cell ?? ""));
}

function align(cells: string[], right = false): string[] {
  const widths = cells.map((cell) => [...cell.replace(/\p{Mn}/gu, "").replace(twoCellsWide, "  ")].length);
  const widest = widths.reduce((most, width) => Math.max(most, width), 0);
  return cells.map((cell, row) => {
    const padding = " ".repeat(widest - widths[row]!);
    return right ? padding + cell : cell + padding;
  });
}
