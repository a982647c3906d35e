import { dirname, resolve } from "node:path";
import { z } from "zod";
import { fileFormats, updates } from "../../loader/transfer.ts";
import { limits } from "../../model/limits.ts";
import { fieldList, selection } from "../../rest/contract/selections.ts";
import { CommandError, exitCodes } from "../exit-codes.ts";
import { readJsonFile } from "../input-file.ts";

const transferFile = z
  .strictObject({
    url: z.string(),
    to: z.string().min(1),
    table: z.string(),
    format: z.enum(fileFormats),
    update: z.enum(updates),
    full: z.boolean(),
    replace: z.boolean(),
    initialData: z.boolean(),
    follow: z.boolean(),
    wait: z.int().min(1).max(240),
    selection,
    fields: fieldList,
    subscriber: z.string(),
    process: z.string(),
    packageSize: z.int().min(1).max(limits.packageSize),
    maxErrors: z.int().min(0),
  })
  .partial()
  .extend({ datasource: z.string() });

/** A folder is found from the file, wherever the command runs. */
export async function readTransferFile(path: string): Promise<z.output<typeof transferFile>> {
  const { data, error } = transferFile.safeParse(await readJsonFile(path));
  if (error)
    throw new CommandError(`${path} does not describe a transfer.\n${z.prettifyError(error)}`, exitCodes.invalid);
  return data.to && !data.to.includes("://") ? { ...data, to: resolve(dirname(path), data.to) } : data;
}
