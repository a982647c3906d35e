import { z } from "zod";
import { count, rowError } from "./common.ts";
import { request } from "./requests.ts";
import { row } from "./rows.ts";
import { fieldList, selection } from "./selections.ts";

const mostPreviewRows = 100_000;

export const previewRequest = z
  .strictObject({
    selection: selection.nullish(),
    fields: fieldList.nullish(),
    packageSize: z.int().min(1).default(100).describe("Rows per call."),
    calls: z.int().min(1).default(10).describe("The most calls to make."),
  })
  .refine(({ packageSize, calls }) => packageSize * calls <= mostPreviewRows, {
    path: ["calls"],
    message: `times packageSize must be at most ${mostPreviewRows}; a full request has no such limit`,
  })
  .meta({ example: { packageSize: 100, calls: 10 } });

export const preview = z
  .looseObject({
    rows: z.array(row),
    calls: z.array(z.object({ rows: count, milliseconds: z.number() })),
    complete: z.boolean().describe("False if the source may have more rows."),
    milliseconds: z.number(),
    log: request.shape.log,
    errors: z.array(rowError).describe("The first 100 rows that would fail an extraction."),
  })
  .meta({ id: "Preview", description: "Each kind of source may add members of its own." });

export type PreviewRequest = z.input<typeof previewRequest>;
export type Preview = z.output<typeof preview>;
