import { join } from "node:path";
import { OdpError } from "../model/errors.ts";
import type { PostgresTarget } from "./postgres/postgres-target.ts";
import type { Target } from "./target.ts";
import type { Transfer } from "./transfer.ts";

const postgresAddress = /^postgres(ql)?:\/\//i;

/** Each kind is imported only when it is needed, which keeps the start short. */
export async function openTarget(transfer: Transfer): Promise<Target> {
  const { to, table = "" } = transfer;
  if (postgresAddress.test(to)) return openTable(transfer);
  if (to.includes("://") || to === "") throw invalid("--to must be a postgres:// address or the path of a folder.");
  const { FolderTarget } = await import("./folder/folder-target.ts");
  return new FolderTarget(join(to, table));
}

export async function openTable({ to, table, datasource, format }: Transfer): Promise<PostgresTarget> {
  if (!postgresAddress.test(to)) throw invalid("Only a Postgres table has an error stack. A folder rejects no rows.");
  if (format) throw invalid("--format is for a folder, and --to names a Postgres database.");
  const { PostgresTarget } = await import("./postgres/postgres-target.ts");
  return new PostgresTarget(to, table ?? datasource.toLowerCase());
}

function invalid(detail: string): OdpError {
  return new OdpError("invalid-request", detail);
}
