import { hasCode, OdpError } from "../../core/model/errors.ts";
import { translateDatabaseError } from "../../store/db/database-errors.ts";
import { LeaseLost } from "../../store/db/lease.ts";
import { sqlStateOf } from "../connections/source-session.ts";

/** The table is no longer as it was described, or what was read of it no longer counts. */
export class Outdated extends Error {}

/** A lock, a deadlock, a time limit, an idle session that was ended, and a snapshot that cannot be kept. */
const passingStates: unknown[] = ["55P03", "40P01", "57014", "25P03", "40001"];

/**
 * What follows from an error.
 * - "again": nothing is wrong, and the work is repeated after a look at the catalog.
 * - "table": the table's fault. It is healed, or fails if that cannot be done. The others go on.
 * - "capture": one of the two databases is down, or the lease is lost. The capture starts again from what is stored.
 */
export function blameFor(error: unknown): "again" | "table" | "capture" {
  if (error instanceof Outdated || isRedefinition(error) || passingStates.includes(sqlStateOf(error))) return "again";
  if (error instanceof LeaseLost || translateDatabaseError(error)) return "capture";
  if (hasCode(error, "extraction-failed")) return sqlStateOf(error) === undefined ? "capture" : "table";
  return error instanceof OdpError && error.status >= 500 ? "capture" : "table";
}

/** A DataSource was changed or deleted since the capture last looked. */
export function isRedefinition(error: unknown): boolean {
  return hasCode(error, "definition-changed") || hasCode(error, "not-found");
}

/** The publication is missing, the slot is invalid, its log is gone, or it holds a text or a row that can never be sent. */
const lostLogStates: unknown[] = ["42704", "55000", "58P01", "22021", "22P05", "54000"];

/** For an error of the stream: whether only a new slot gets past it. */
export function losesLog(error: unknown): boolean {
  return lostLogStates.includes(sqlStateOf(error));
}
