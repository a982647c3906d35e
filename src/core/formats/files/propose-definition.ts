import { hash } from "node:crypto";
import { DataSource } from "../../model/datasource.ts";
import { type FieldInput, normalizeDefinition } from "../../model/definition.ts";
import type { FileOptions } from "../../model/file-options.ts";
import { limits } from "../../model/limits.ts";
import type { Posting } from "../../model/posting.ts";
import { changeModeColumn, entityCounterColumn } from "../../types/field.ts";
import { localeOf } from "../grid/file-locale.ts";
import { type Cell, countFilled, type FileRow, filledWidth, isFilled, refuseFile, refuseLine } from "../grid/grid.ts";
import type { Payload } from "../payload.ts";
import { dataRows } from "./data-rows.ts";
import { candidateGrids, findLayout, isValue, type Layout, sampleOf, widthOf } from "./find-layout.ts";
import { headingLookup } from "./match-columns.ts";
import { proposeTypes } from "./propose-types.ts";
import { readFile } from "./read-file.ts";

/** Fields that the file loads into, and the options that it needs for that. */
interface Proposal {
  options: FileOptions;
  fields: FieldInput[];
}

const longestName = 30;
const longestLabel = 255;
const queueColumns = [changeModeColumn, entityCounterColumn];

export async function proposeDefinition(payload: Payload, given: FileOptions): Promise<Proposal> {
  const grids = await candidateGrids(payload, given, []);
  const layout = await withHeader(await findLayout(grids, { isHeading: () => false }, given), given);
  const { header, headerRows, grid } = layout;
  const width = Math.max(widthOf(layout), header ? filledWidth(header) : 0);
  if (width === 0) refuseFile('The file has no rows. Is "headerRows" right?');
  if (width > limits.fields) refuseFile(`The file has ${width} columns, over the limit of ${limits.fields} fields.`);

  const headings = Array.from({ length: width }, (_, cell) => String(header?.cells[cell] ?? ""));
  const locale = localeOf(grid, given);
  const rows = (): AsyncIterable<FileRow[]> =>
    dataRows(layout, headings.includes(changeModeColumn) ? { totalRows: "keep", ...given } : given);
  const { types, used } = await proposeTypes(rows, headings, locale);
  const all = namedFields(headings, types);
  const isWanted = (cell: number): boolean =>
    (used[cell] || headings[cell] !== "") && !queueColumns.includes(headings[cell]!.toUpperCase());
  const wanted = all.filter((_, cell) => isWanted(cell));
  const byName =
    grid.format.format !== "fixed" &&
    foundByHeading(
      wanted,
      headings.filter((_, cell) => isWanted(cell)),
    );
  // By position, a column that is not wanted still needs its place.
  const fields = byName ? wanted : all.map((field, cell) => (isWanted(cell) ? field : { ...field, transfer: false }));
  const { separator, sheet } = grid.format;
  const options: FileOptions = {
    ...(grids.length > 1 && (sheet ? { sheet } : !byName && { separator })),
    ...((!byName || headerRows > 1) && { headerRows }),
    ...(!byName && { matchBy: "position" }),
    ...locale.found,
    ...given,
  };
  return {
    options,
    fields: await withKey(fields, () => readFile(payload, draft(fields), { ...options, purpose: "source" })),
  };
}

function draft(fields: FieldInput[]): DataSource {
  return DataSource.draft("the proposal", normalizeDefinition({ fields }));
}

function foundByHeading(fields: FieldInput[], headings: string[]): boolean {
  const source = draft(fields);
  const lookup = headingLookup(source);
  return source.columns.every((column, at) => lookup(headings[at]!).includes(column));
}

function namedFields(headings: string[], types: Omit<FieldInput, "name">[]): FieldInput[] {
  const taken = new Set(queueColumns);
  return headings.map((heading, cell) => {
    const name = freeName(heading, cell, taken);
    const label = heading.replace(/\p{Cc}+/gu, " ").slice(0, longestLabel);
    return { name, ...types[cell]!, ...(label && label !== name && { label: label.toWellFormed() }) };
  });
}

function freeName(heading: string, cell: number, taken: Set<string>): string {
  const words = heading
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toUpperCase()
    .match(/^\/\w+\/\w+$|[A-Z\d]+/g);
  const stem = (words?.join("_").replace(/^\d/, "F_$&") ?? `FIELD${cell + 1}`).slice(0, longestName);
  let name = stem;
  for (let number = 2; taken.has(name); number++) name = `${stem}_${number}`;
  taken.add(name);
  return name;
}

/** With no names to go by, the header is the first row that is about as full as most. In doubt, the user decides. */
async function withHeader(layout: Layout, { headerRows }: FileOptions): Promise<Layout> {
  const rows = (await sampleOf(layout.grid)).filter(({ line }) => headerRows !== undefined || line > layout.headerRows);
  if (headerRows !== undefined) return { ...layout, header: rows.findLast(({ line }) => line <= headerRows) };
  if (rows.length === 0) return layout;
  const counts = rows.map(countFilled).sort((left, right) => left - right);
  const usual = counts[counts.length >> 1]!;
  const at = rows.findIndex((row, index) => countFilled(row) * 2 > usual && !isTitle(row, rows[index + 1], usual));
  const [first, ...below] = rows.slice(Math.max(at, 0)) as [FileRow, ...FileRow[]];
  const titles = rows.slice(0, Math.max(at, 0));

  const isWords = !first.cells.some(isValue);
  const headsValues = first.cells.some(
    (cell, column) => isFilled(cell) && !isValue(cell) && holdsValues(below, column),
  );
  const isSure = isWords && (headsValues || layout.grid.isList || layout.grid.isDelivered);
  const standsApart = titles.length === 0 || titles.at(-1)!.line < first.line - 1;
  const areTitles = standsApart || (isSure && titles.every((row) => !isLike(row, below)));
  if (areTitles && isWords && (isSure || !isLike(first, below))) {
    return { ...layout, header: first, headerRows: first.line, sample: below };
  }
  const isData =
    !isWords && !headsValues && !countsUp(first) && (isLike(first, below) || first.cells.some(hasDecimals));
  if (!isData || titles.length > 0) {
    const [top] = rows as [FileRow];
    refuseLine(
      top.line,
      `may be a ${top === first ? "header" : "title, a header"} or data. ` +
        `Set "headerRows" to the line of the header, such as ${first.line}, or to 0 if there is none`,
    );
  }
  return { ...layout, header: undefined, sample: rows };
}

/** Such as "Exported,2026-01-01", or a narrow row with a gap below it. */
function isTitle(row: FileRow, next: FileRow | undefined, usual: number): boolean {
  const filled = countFilled(row);
  return next !== undefined && filled < usual && filled <= 2 && next.line > row.line + 1;
}

function holdsValues(rows: FileRow[], column: number): boolean {
  const cells = rows.map(({ cells }) => cells[column]).filter(isFilled);
  return cells.length > 0 && cells.every(isValue);
}

/** Whether one of a row's words comes again in its column, or its first cell is a code like those below it. */
function isLike({ cells }: FileRow, below: FileRow[]): boolean {
  const formOf = (cell: Cell | undefined): string => String(cell).replace(/\d+/g, "0");
  const first = cells.findIndex(isFilled);
  const isRepeat = (row: FileRow): boolean => row.cells.every((cell, at) => cell === cells[at]);
  const others = below.filter((row) => !isRepeat(row));
  const recurs = (cell: Cell, at: number): boolean => isFilled(cell) && others.some((row) => row.cells[at] === cell);
  return (
    cells.some(recurs) || (/\d/.test(String(cells[first])) && formOf(cells[first]) === formOf(others[0]?.cells[first]))
  );
}

/** Such as the years or periods above a table of figures. */
function countsUp({ cells }: FileRow): boolean {
  const numbers = cells.filter(isValue).map(Number);
  const isRun = numbers.length > 1 && numbers.every((value, at) => value === numbers[0]! + at);
  return isRun && (numbers.length > 2 || numbers[0]! > 1900);
}

const hasDecimals = (cell: Cell): boolean => /^-?\d+[.,]\d{1,3}-?$/.test(String(cell));

const mostKeyFields = 8;
/** Bounds the memory that the search takes. A file with more rows gets no key. */
const mostKeys = 1_000_000;

/** The key is the shortest run of leading fields that tells all rows apart, if there is one. */
async function withKey(fields: FieldInput[], read: () => AsyncIterable<Posting[]>): Promise<FieldInput[]> {
  const key: FieldInput[] = [];
  for (const field of fields.filter(({ transfer }) => transfer !== false).slice(0, mostKeyFields)) {
    if (field.type === "DEC" || field.type === "FLTP" || field.type === "STRING") break;
    key.push(field);
    if (
      await tellsRowsApart(
        read(),
        key.map((each) => fields.indexOf(each)),
      )
    ) {
      return fields.map((each) => (key.includes(each) ? { ...each, key: true } : each));
    }
  }
  // Reading to the end refuses a file that would not load, such as one that is cut off.
  for await (const _ of read());
  return fields;
}

async function tellsRowsApart(batches: AsyncIterable<Posting[]>, slots: number[]): Promise<boolean> {
  const seen = new Set<string>();
  for await (const batch of batches) {
    for (const { line } of batch) {
      const values = line.split("\t", slots.at(-1)! + 1).filter((_, slot) => slots.includes(slot));
      // A digest is short, and does not keep the piece of the file that it was cut from.
      const digest = hash("md5", values.join("\t"), "base64");
      if (values.every((value) => value === "" || value === "0") || seen.has(digest) || seen.size >= mostKeys)
        return false;
      seen.add(digest);
    }
  }
  return seen.size > 0;
}
