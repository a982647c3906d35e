import { type Cell, type Converter, type RowLayout, viaText } from "../lines/line-renderer.ts";
import type { Column } from "../model/datasource.ts";
import { changeModeColumn, entityCounterColumn, isDecimal, isNullable, isNumeric, isText } from "../types/field.ts";

/** A whole response: its rows, and the text around them. */
interface RowDocument {
  contentType: string;
  opening: string;
  layout: RowLayout;
  closing: string;
}

interface DocumentOptions {
  columns: Column[];
  /** Whether rows end with ODQ_CHANGEMODE and ODQ_ENTITYCNTR. */
  changeColumns: boolean;
  /** Members that follow `rows` in JSON. */
  members?: Record<string, unknown>;
}

export const mediaTypes = { json: "application/json", ndjson: "application/x-ndjson", csv: "text/csv" } as const;
export type RowFormat = keyof typeof mediaTypes;

export function rowDocument(format: RowFormat, options: DocumentOptions): RowDocument {
  const contentType = `${mediaTypes[format]}; charset=utf-8`;
  switch (format) {
    case "ndjson":
      return { contentType, opening: "", layout: jsonLayout(options, "\n"), closing: "" };
    case "csv":
      return { contentType, opening: csvHeader(options), layout: csvLayout(options), closing: "" };
    case "json": {
      const members = JSON.stringify(options.members ?? {}).slice(1);
      const layout = { ...jsonLayout(options, ""), separator: ",\n" };
      return { contentType, opening: '{"rows":[\n', layout, closing: `\n]${members === "}" ? "" : ","}${members}\n` };
    }
  }
}

const quote = 0x22;

const quotedOrNull: Converter = (from, start, end, to, at) => {
  if (start === end) return to.writeUInt32BE(0x6e756c6c, at);
  to[at++] = quote;
  while (start < end) to[at++] = from[start++]!;
  to[at++] = quote;
  return at;
};

/** Decimals and INT8 are strings in JSON, since a reader would take a number through a float. */
export function isJsonNumber(column: Pick<Column, "type">): boolean {
  return isNumeric(column) && !isDecimal(column) && column.type !== "INT8";
}

function jsonLayout({ columns, changeColumns }: DocumentOptions, rowEnd: string): RowLayout {
  let open = "";
  const cells = columns.map((column, index): Cell => {
    const before = `${open}${index === 0 ? "{" : ","}"${column.name}":`;
    open = isNullable(column) || isJsonNumber(column) ? "" : '"';
    return { prefix: before + open, column, convert: isNullable(column) ? quotedOrNull : undefined };
  });
  return {
    cells,
    suffix: ({ mode, counter }) =>
      `${open}${changeColumns ? `,"${changeModeColumn}":"${mode}","${entityCounterColumn}":${counter}` : ""}}${rowEnd}`,
  };
}

// Readers, ours among them, take a leading blank without quotes for padding.
const csvQuoted = viaText((value) => (/^ |[",\r\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value));
const isCommaOrEscape = (byte: number): boolean => byte === 0x2c || byte === 0x5c;

function csvHeader({ columns, changeColumns }: DocumentOptions): string {
  const names = columns.map(({ name }) => name);
  return `${(changeColumns ? [...names, changeModeColumn, entityCounterColumn] : names).join(",")}\n`;
}

function csvLayout({ columns, changeColumns }: DocumentOptions): RowLayout {
  return {
    cells: columns.map((column, index) => ({
      prefix: index === 0 ? "" : ",",
      column,
      ...(isText(column) && { convert: csvQuoted, convertOn: isCommaOrEscape, convertOnFirst: 0x20 }),
    })),
    suffix: ({ mode, counter }) => (changeColumns ? `,${mode},${counter}\n` : "\n"),
  };
}
