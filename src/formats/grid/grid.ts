import { OdpError } from "../../model/errors.ts";
import type { FileOptions } from "../../model/file-options.ts";
import { RowErrors } from "../../model/row-errors.ts";

/** Only a workbook has numbers. They have at most 15 digits, which a float holds exactly. */
export type Cell = string | number;

export interface FileRow {
  /** Where the row starts in the file or sheet, from 1. */
  readonly line: number;
  readonly cells: Cell[];
  /** Why the row cannot be used. */
  readonly fault?: string;
  /** The row as written, if it has quotes at most around whole cells. */
  readonly text?: string;
}

/** One way to see a file as rows and columns. */
export interface Grid {
  format: Pick<FileOptions, "encoding" | "separator" | "quote" | "widths" | "sheet"> & {
    format: NonNullable<FileOptions["format"]>;
  };
  /** The rows that hold anything, from the start. The first batch is the sample that the layout is judged by. */
  rows(): AsyncIterable<FileRow[]>;
}

export const rowsPerBatch = 200;
/** Ends a batch of long rows early. */
export const charactersPerBatch = 4 * 1024 * 1024;

export const isFilled = (cell: Cell | undefined): boolean => cell !== "" && cell !== undefined;

export function countFilled({ cells }: FileRow): number {
  return cells.filter(isFilled).length;
}

/** The columns up to the last one that holds something. */
export function filledWidth({ cells }: FileRow): number {
  return cells.findLastIndex(isFilled) + 1;
}

export function refuseFile(detail: string): never {
  throw new OdpError("invalid-file", `${detail} Nothing was stored.`);
}

export function refuseLine(line: number, message: string): void {
  const errors = new RowErrors("line");
  errors.add(line, message);
  errors.throwIfAny();
}
