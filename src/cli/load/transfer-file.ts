import { dirname, resolve } from "node:path";
import { z } from "zod";
import { limits } from "../../core/model/limits.ts";
import { fileFormats, updates } from "../../loader/transfer.ts";
import { replicationName, replicationSettings } from "../../server/rest/contract/replications.ts";
import { fieldList, selection } from "../../server/rest/contract/selections.ts";
import { readJsonFile } from "../actions/input-file.ts";
import { CommandError, exitCodes } from "../terminal/exit-codes.ts";
import { looksLikeAddress } from "./open-target.ts";

const shared = z.strictObject({
  url: z.string(),
  to: z.string().min(1),
  schema: z.string(),
  format: z.enum(fileFormats),
  replace: z.boolean(),
  follow: z.boolean(),
  wait: z.int().min(1).max(240),
  gatherSeconds: z.int().min(0).max(86_400),
  gatherRows: z.int().min(1),
  subscriber: z.string(),
  process: z.string(),
  packageSize: z.int().min(1).max(limits.packageSize),
  maxErrors: z.int().min(0),
});

const transferFile = shared
  .extend({
    table: z.string(),
    update: z.enum(updates),
    full: z.boolean(),
    initialData: z.boolean(),
    selection,
    fields: fieldList,
  })
  .partial()
  .extend({ datasource: z.union([z.string(), z.array(z.string()).min(1)]) });

const replicationFile = shared
  .extend({
    update: z.enum(["overwrite", "history"]),
    keepGoing: z.boolean(),
    rename: z.record(z.string(), z.string().min(1)),
  })
  .partial()
  .extend({ ...replicationSettings.shape, connection: replicationName });

export function readTransferFile(path: string): Promise<z.output<typeof transferFile>> {
  return read(path, transferFile, "a transfer");
}

export function readReplicationFile(path: string): Promise<z.output<typeof replicationFile>> {
  return read(path, replicationFile, "a replication");
}

/** A relative folder in `to` is resolved against the file's own folder, so the file works from anywhere. */
async function read<Content extends { to?: string | undefined }>(
  path: string,
  schema: z.ZodType<Content>,
  what: string,
): Promise<Content> {
  const { data, error } = schema.safeParse(withVariables(await readJsonFile(path), path));
  if (error) throw new CommandError(`${path} does not describe ${what}.\n${z.prettifyError(error)}`, exitCodes.invalid);
  return data.to && !looksLikeAddress(data.to) ? { ...data, to: resolve(dirname(path), data.to) } : data;
}

/** Fills in environment variables, which keeps passwords out of the file. A doubled dollar sign prevents that. */
function withVariables(content: unknown, path: string): unknown {
  const expand = (text: string): string =>
    text.replace(/\$(\$?)\{([^}]*)\}/g, (whole, escaped: string, name: string) => {
      const value = escaped ? whole.slice(1) : process.env[name];
      if (value) return value;
      throw new CommandError(`${path} uses ${whole}, and that environment variable is not set.`, exitCodes.invalid);
    });
  return JSON.parse(JSON.stringify(content), (_, value) => (typeof value === "string" ? expand(value) : value));
}
