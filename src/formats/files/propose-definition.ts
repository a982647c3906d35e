import { DataSource } from "../../model/datasource.ts";
import type { FieldInput } from "../../model/definition.ts";
import { changeModeColumn, entityCounterColumn } from "../../model/field.ts";
import type { FileOptions } from "../../model/file-options.ts";
import { normalizeDefinition } from "../../model/normalize-definition.ts";
import type { Payload } from "../payload.ts";
import { candidateTables } from "./candidate-tables.ts";
import { dataRows } from "./data-rows.ts";
import { findLayout, type Layout, sampleOf, widthOf } from "./find-layout.ts";
import { headingLookup } from "./headings.ts";
import { withKey } from "./propose-key.ts";
import { proposeTypes } from "./propose-types.ts";
import { readFile } from "./read-file.ts";
import { Spellings } from "./spellings.ts";
import { type Cell, countFilled, type FileRow, filledWidth, refuseFile } from "./table.ts";

/** Fields that the file loads into, and the options that it needs for that. */
export interface Proposal {
  options: FileOptions;
  fields: FieldInput[];
}

const longestName = 30;

export async function proposeDefinition(payload: Payload, given: FileOptions): Promise<Proposal> {
  const tables = await candidateTables(payload, given, []);
  const layout = await withHeader(await findLayout(tables, { isHeading: () => false }, given), given);
  const { header, headerRows, table } = layout;
  const width = Math.max(widthOf(layout), header ? filledWidth(header) : 0);
  if (width === 0) refuseFile('The file has no rows. Is "headerRows" right?');

  const headings = Array.from({ length: width }, (_, cell) => String(header?.cells[cell] ?? ""));
  const spellings = new Spellings({ ...given, ...table.format });
  const rows = (): AsyncIterable<FileRow[]> => dataRows(layout, [], given.footerRows);
  const { types, used } = await proposeTypes(rows, headings, spellings);
  const names = new Set<string>([changeModeColumn, entityCounterColumn]);
  const all = headings.map((heading, cell): FieldInput => {
    const name = freeName(heading, cell, names);
    return { name, ...types[cell]!, ...(heading && heading !== name && { label: heading }) };
  });

  const isWanted = (cell: number): boolean =>
    (used[cell] || headings[cell] !== "") && !/^ODQ_(?:CHANGEMODE|ENTITYCNTR)$/i.test(headings[cell]!);
  const wanted = all.filter((_, cell) => isWanted(cell));
  const lookup = headingLookup(draft(wanted));
  const isNamed = (cell: number): boolean =>
    lookup(headings[cell]!).some((target) => typeof target === "object" && target.name === all[cell]!.name);
  const byName = table.format.format !== "fixed" && all.every((_, cell) => !isWanted(cell) || isNamed(cell));
  const fields = byName
    ? wanted
    : all
        .slice(0, all.indexOf(wanted.at(-1)!) + 1)
        .map((field, cell) => (isWanted(cell) ? field : { ...field, transfer: false }));
  const { separator, sheet } = table.format;
  const options: FileOptions = {
    ...(tables.length > 1 && (sheet ? { sheet } : !byName && { separator })),
    ...((!byName || headerRows > 1) && { headerRows }),
    ...(!byName && { matchBy: "position" }),
    ...spellings.found,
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

/** With no names to go by, the header is the first full row, if it has only words. */
async function withHeader(layout: Layout, { headerRows }: FileOptions): Promise<Layout> {
  const rows = await sampleOf(layout.table);
  if (headerRows !== undefined) return { ...layout, header: rows.findLast(({ line }) => line <= headerRows) };
  const isWords = (row: FileRow): boolean => !row.cells.some(isValue);
  const fullest = Math.max(...rows.map(countFilled));
  const at = rows.findIndex(
    (row) => countFilled(row) * 2 > fullest && (isWords(row) || countFilled(row) > 2 || fullest <= 2),
  );
  const first = rows[Math.max(at, 0)]!;
  const header = isWords(first) ? first : undefined;
  const above = header?.line ?? 0;
  return { ...layout, header, headerRows: above, sample: rows.filter(({ line }) => line > above) };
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

/** Whether a cell is a number, date or time, which no heading is. */
function isValue(cell: Cell): boolean {
  return /^[-+(]?\d[\d\s.,:/'TZ+)-]*$/.test(String(cell));
}
