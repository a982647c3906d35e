import type { DataSource, Request, Selection } from "../client/client.ts";
import { deltaProcesses, marksImage } from "../core/model/delta-process.ts";
import { OdpError } from "../core/model/errors.ts";
import { hasRowIds } from "../core/model/source-settings.ts";

export const updates = ["overwrite", "sum", "history"] as const;
export const fileFormats = ["ndjson", "csv", "parquet"] as const;

export type Update = (typeof updates)[number];
export type FileFormat = (typeof fileFormats)[number];

/** What BW calls a data transfer process: which rows go where, and how they are booked there. */
export interface Transfer {
  datasource: string;
  /** A Postgres address or a folder. */
  to: string;
  /** `table` or `schema.table`, or a subfolder. With `schema` it is a table's name as it stands, dots included. */
  table?: string | undefined;
  schema?: string | undefined;
  /** The order of the key's columns in a table that the loader creates. By default that of the fields. */
  keyOrder?: string[] | undefined;
  format?: FileFormat | undefined;
  update?: Update | undefined;
  /** Lets a full load or a new init take the place of what the target holds. */
  replace?: boolean | undefined;
  /** Asks for a new init before the first round. */
  resync?: boolean | undefined;
  /** False begins with the next change, on top of whatever the target holds. */
  initialData?: boolean | undefined;
  selection?: Selection | undefined;
  fields?: string[] | undefined;
  subscriber?: string | undefined;
  process?: string | undefined;
  packageSize?: number | undefined;
  /** How many rows of one request the target may reject before the request fails. */
  maxErrors?: number | undefined;
  /** Once the target has it, no other transfer goes on without it. Unless `maxErrors` is given, neither do its rows without one of them. */
  whole?: boolean | undefined;
  /** The table of a source that it copies. */
  mirrors?: MirroredTable | undefined;
}

interface MirroredTable {
  title: string;
  /** Where earlier runs may have put it, the latest first. */
  formerNames: { schema: string; table: string }[];
  /** The titles of other tables that would get the same name in the target. */
  rivals: string[];
  /** Why the provider cannot read it now. */
  failure: string | null;
}

/** Whether a row that the target rejects goes to the error stack. Otherwise its round fails. */
export function stacksErrors({ whole, maxErrors }: Pick<Transfer, "whole" | "maxErrors">): boolean {
  return !whole || (maxErrors ?? 0) > 0;
}

export interface RunOptions {
  signal?: AbortSignal | undefined;
  /** Goes on until the signal is aborted, and outlasts outages on both sides. */
  follow?: boolean | undefined;
  onProgress?: ((request: Request, rowsDone: number) => void) | undefined;
  /** Called with a message about anything unusual that the loader has dealt with. */
  onNotice?: ((message: string) => void) | undefined;
}

export const defaultPackageSize = 10_000;
export const defaultMaxErrors = 1000;

/** How deltas of this DataSource are booked. It refuses a pairing that would give wrong totals. */
export function deltaUpdate({ name, deltaProcess, fields }: DataSource, wanted: Update | undefined): Update {
  const process = deltaProcesses[deltaProcess];
  const refuse = (why: string): never => {
    throw new OdpError("invalid-request", `${name} has the delta process ${deltaProcess}, which ${why}.`);
  };
  if (wanted !== undefined && wanted !== "sum" && process === "ADD") {
    const storing = wanted === "history" ? "a version" : "overwriting";
    refuse(`delivers differences, so ${storing} would store a difference as the total. Use --update sum`);
  }
  if (wanted === "history" && !fields.some(({ key }) => key))
    throw new OdpError(
      "invalid-request",
      `${name} has no key, so its rows have no versions. Leave out --update history.`,
    );
  if (wanted === "sum" && (process === "AIM" || process === "AIMD")) {
    refuse("delivers only after images, so summing would count a changed row twice. Use --update overwrite");
  }
  return wanted ?? (process === "ADD" ? "sum" : "overwrite");
}

/** Whether a row can be found again in a table by its key. */
export function hasKey(source: DataSource): boolean {
  return source.fields.some(({ key }) => key) && !hasRowIds(source);
}

/**
 * Whether a table gets no column for the ids of a keyless source's rows. Without them a row is found by its values, so a
 * delete must show it just as it was. A history needs them to tell versions apart.
 */
export function dropsRowIds(source: DataSource, update: Update): true | undefined {
  const process = deltaProcesses[source.deltaProcess];
  const showsOldRows =
    process === "ABR" && !source.fields.some((field) => field.keyFigure || marksImage(process, field));
  return (hasRowIds(source) && update !== "history" && (showsOldRows || process === "NEWD")) || undefined;
}

/** The error for a load that would harm what the target holds. */
export function conflict(detail: string): OdpError {
  return new OdpError("incompatible-change", detail);
}

/** A transfer with the version of its DataSource's definition, if that is known. */
export type ListedTransfer = Transfer & { version?: number | undefined };

/** Lists the transfers of a run, which all have one target. A run calls it repeatedly, to notice changes. `afresh` asks for a look at the source itself. */
export type TransferList = (afresh: boolean, signal?: AbortSignal) => Promise<ListedTransfer[]>;
