import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Request } from "../../client/client.ts";
import { flush } from "../../store/disk/flush.ts";
import type { LoadedRequest } from "../request-rows.ts";
import type { Binding } from "../target.ts";

export interface LoadedFile extends LoadedRequest {
  /** Its path within the folder. */
  file: string;
  /** In a folder of several DataSources. */
  datasource?: string | undefined;
  /** The selection, if it was a full request. */
  selection?: Request["selection"] | undefined;
}

export interface FolderState {
  /** Set in a folder of one DataSource. */
  binding?: Binding | undefined;
  /** Set in a folder of several DataSources, by their names. */
  bindings?: Record<string, Binding> | undefined;
  /** Newest first. */
  ledger: LoadedFile[];
  /** The number of the last file or subfolder. None is used twice. */
  sequence: number;
  /** Files that the commit of this state deletes. After a crash they may still exist. */
  removed: string[];
  /** Likewise, files that it moves to `_odp/replaced`. */
  putAside?: string[];
}

/** The subfolder for the loader's own files. Spark, Hive and pyarrow skip names that start with an underscore. */
export function ownFolder(folder: string): string {
  return join(folder, "_odp");
}

/** Where files go that a new init has replaced. */
export function replacedFolder(folder: string): string {
  return join(ownFolder(folder), "replaced");
}

/** Where a file or subfolder is written until it is committed. A loader that died leaves at most one. */
export function draftPath(folder: string, sequence: number): string {
  return join(ownFolder(folder), `draft-${sequence}`);
}

/** Reads the state, and finishes what a loader that died right after its commit left undone. */
export async function recoverState(folder: string): Promise<FolderState> {
  const path = statePath(folder);
  if (!existsSync(path)) return { ledger: [], sequence: 0, removed: [] };
  const state: FolderState = JSON.parse(await readFile(path, "utf8"));
  await carryOut(folder, state);
  return { ...state, removed: [], putAside: [] };
}

/**
 * Commits by replacing the state file. The draft gets its final name only afterwards, so no reader sees a file that is
 * not committed.
 */
export async function commitState(folder: string, state: FolderState): Promise<void> {
  const path = statePath(folder);
  await writeFile(`${path}.new`, JSON.stringify(state));
  await flush(`${path}.new`);
  await rename(`${path}.new`, path);
  await flush(ownFolder(folder));
  await carryOut(folder, state);
  await flush(folder);
}

async function carryOut(folder: string, { ledger, sequence, removed, putAside = [] }: FolderState): Promise<void> {
  for (const file of removed) await rm(join(folder, file), { force: true });
  for (const file of putAside.filter((file) => existsSync(join(folder, file)))) {
    const place = join(replacedFolder(folder), file);
    await mkdir(dirname(place), { recursive: true });
    await rename(join(folder, file), place);
  }
  for (const subfolder of new Set([...removed, ...putAside].map(dirname))) {
    const path = join(folder, subfolder);
    if (existsSync(path) && (await readdir(path)).length === 0) await rmdir(path);
  }
  const draft = draftPath(folder, sequence);
  if (existsSync(draft)) await rename(draft, join(folder, ledger[0]!.file.split("/")[0]!));
}

function statePath(folder: string): string {
  return join(ownFolder(folder), "state");
}
