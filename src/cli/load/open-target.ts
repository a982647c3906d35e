import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { OdpError } from "../../core/model/errors.ts";
import type { PostgresTarget } from "../../loader/postgres/postgres-target.ts";
import type { Target } from "../../loader/target.ts";
import type { Transfer } from "../../loader/transfer.ts";

type TargetSettings = Pick<Transfer, "to" | "table" | "schema" | "format" | "update">;

const fileExtension = /\.(duckdb|ddb|db|sqlite3?|sql|csv|tsv|txt|json|jsonl|ndjson|parquet|xlsx?|gz|zip)$/i;

/**
 * Opens the database or folder that --to names. The code for each is imported only when needed, which keeps the start
 * quick. `several` says that the run may have more than one DataSource, which decides how a new folder is laid out.
 */
export async function openTarget(settings: TargetSettings, several = false): Promise<Target> {
  const { to, table = "", schema } = settings;
  if (isDatabase(to)) return openDatabase(settings);
  requireFolder(to);
  if (schema !== undefined) throw invalid("--schema is for a Postgres database, and --to names a folder.");
  if (settings.update === "history")
    throw invalid("--update history is for a Postgres database. A folder's files have every change as it is.");
  const { FolderTarget } = await import("../../loader/folder/folder-target.ts");
  return new FolderTarget(join(to, table), several);
}

export async function openDatabase({ to, format }: TargetSettings): Promise<PostgresTarget> {
  if (!isDatabase(to)) throw invalid("Only a Postgres table has an error stack. A folder rejects no rows.");
  if (format) throw invalid("--format is for a folder, and --to names a Postgres database.");
  const { PostgresTarget } = await import("../../loader/postgres/postgres-target.ts");
  return new PostgresTarget(to);
}

export function isDatabase(to: string): boolean {
  return /^postgres(ql)?:\/\//i.test(to);
}

/** Whether `to` seems meant as a server's address, valid or not. A Windows drive letter does not count. */
export function looksLikeAddress(to: string): boolean {
  return /^[a-z][\w+.-]+:|^[^/]*@|(^|\s)(host|dbname|user)=/i.test(to) || to.includes("://");
}

/**
 * Refuses what is unlikely to be meant as a folder. Almost any text is a valid folder name, so a mistyped address would
 * otherwise load into a new folder and report success.
 */
function requireFolder(to: string): void {
  const found = statSync(to, { throwIfNoEntry: false });
  if (found?.isDirectory()) return;
  const rule = "--to must be a postgres:// address or the path of a folder";
  // This message does not quote the text, since it may hold a password.
  if (to.trim() === "" || to === "-" || looksLikeAddress(to)) throw invalid(`${rule}.`);
  if (/\$[{(\w]|%\w+%|\{\{|(^|\/)~(\/|$)/.test(to))
    throw invalid(`${rule}, and "${to}" has a part that was not expanded.`);
  if (found) throw invalid(`${rule}, and ${to} is a file.`);
  if (fileExtension.test(basename(to))) {
    throw invalid(`${rule}, and ${to} is named like a file. If you do mean a folder, make it first.`);
  }
}

function invalid(detail: string): OdpError {
  return new OdpError("invalid-request", detail);
}
