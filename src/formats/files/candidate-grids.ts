import type { FileOptions } from "../../model/file-options.ts";
import type { Field } from "../../types/field.ts";
import { csvGrid } from "../csv/csv-grid.ts";
import { fixedLengthGrid, widthsOf } from "../fixed-length/fixed-length-grid.ts";
import { type Grid, refuseFile } from "../grid/grid.ts";
import { openText } from "../grid/text-file.ts";
import { listGrid } from "../list/list-grid.ts";
import type { Payload } from "../payload.ts";
import { workbookGrids } from "../xlsx/workbook.ts";

const separators = [",", ";", "\t", "|"];
const signatures = { zip: "504b0304", compoundFile: "d0cf11e0" };

/** The tables that a file may be: one for each separator in it, or for each of its sheets. */
export async function candidateGrids(payload: Payload, options: FileOptions, fields: Field[]): Promise<Grid[]> {
  const start = await startOf(payload);
  const signature = start.toString("hex", 0, 4);
  if (signature === signatures.compoundFile) {
    refuseFile("The file is an .xls workbook or has a password. Save it as xlsx without one, or as CSV.");
  }
  if (signature === signatures.zip || options.format === "xlsx") return workbookGrids(payload, options.sheet);

  const file = await openText(payload, start, options.encoding);
  if (options.format === "fixed" || options.widths) return [fixedLengthGrid(file, options.widths ?? widthsOf(fields))];

  const given = options.separator ?? /^"?sep=(.)"?$/i.exec(file.head[0] ?? "")?.[1];
  const present = separators.filter((separator) => file.head.some((text) => text.includes(separator)));
  const list = options.quote ? undefined : listGrid(file);
  return (given ? [given] : present.length > 0 ? present : [","]).map((separator) =>
    separator === list?.format.separator ? list : csvGrid(file, separator, options.quote),
  );
}

async function startOf(payload: Payload): Promise<Buffer> {
  for await (const piece of payload.read()) return piece;
  return Buffer.alloc(0);
}
