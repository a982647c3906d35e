import { sql } from "kysely";
import type { Clock } from "../../../core/model/clock.ts";
import type { DataSource } from "../../../core/model/datasource.ts";
import type { Pointer } from "../../../core/model/pointer.ts";
import type { RequestError, RequestLogEntry } from "../../../core/model/request.ts";
import type { Sql } from "../../db/database.ts";
import { Lease, LeaseLost } from "../../db/lease.ts";
import type { LockedQueue } from "../queue-locks.ts";
import { dataReorganized } from "../read-units.ts";
import { deleteSnapshot, type SnapshotTarget } from "../snapshots.ts";
import { type Composite, nameOf } from "./composite.ts";
import type { RequestSize } from "./request-span.ts";
import { amongRequests, type RequestRow, updateRequest } from "./request-table.ts";

/** The columns of a running request that its job keeps up to date. */
export interface JobReport {
  progress: number;
  log: string;
  details: string;
}

/** The work on a running request. */
export interface RequestJob extends SnapshotTarget {
  request: RequestRow;
  /** Adds to the log that is kept on the request. */
  log(level: RequestLogEntry["level"], message: string): void;
  /** Facts about where the rows came from, which the request shows. */
  details: Record<string, unknown>;
  report(): JobReport;
}

export function createJob(clock: Clock, source: DataSource, request: RequestRow, signal: AbortSignal): RequestJob {
  const { entries, log } = requestLog(clock);
  const details = { ...request.details };
  let progress = 0;
  return {
    source,
    request,
    snapshotId: request.id,
    predicate: request.filter?.predicate,
    signal,
    details,
    log,
    onProgress: (rows) => (progress += rows),
    report: () => ({ progress, log: JSON.stringify(entries), details: JSON.stringify(details) }),
  };
}

interface RequestLog {
  entries: RequestLogEntry[];
  log(level: RequestLogEntry["level"], message: string): void;
}

const keptEntries = 1000;
const keptMessageLength = 2000;

export function requestLog(clock: Clock): RequestLog {
  const entries: RequestLogEntry[] = [];
  return {
    entries,
    log(level, message) {
      // The start tells what was asked and the end what went wrong, so entries are dropped from the middle.
      if (entries.length >= keptEntries) entries.splice(keptEntries / 2, 1);
      entries.push({ at: clock.now().toISOString(), level, message: message.slice(0, keptMessageLength) });
    },
  };
}

/** Running requests are leased to the instance that stored them. Nobody takes them over: once abandoned, they fail. */
export function requestLease(composite: Composite, running: RequestRow[]): Lease<"requests"> {
  return new Lease("requests", {
    fence: sql`${amongRequests(running)} and status = 'running'`,
    rows: running.length,
    lost: () => new LeaseLost("wrong-status", `${nameOf(composite)} was cancelled.`),
  });
}

/** Ends a running request at `to`. From here on it holds only what its reader may still need. Renew its lease first. */
export async function markReady(queue: LockedQueue, job: RequestJob, to: Pointer, size: RequestSize): Promise<void> {
  const { has_snapshot, from_pointer, holds_from, mode } = job.request;
  const needsFrom = has_snapshot ? to.position : from_pointer.position;
  if (holds_from !== null && needsFrom < queue.tail.position)
    throw dataReorganized("Changes that this request needs", "Open a new one.");
  const holds = holds_from !== null && (has_snapshot ? mode === "init" : to.position > needsFrom);
  await updateRequest(queue.trx, job.request, {
    status: "ready",
    to_pointer: JSON.stringify(to),
    holds_from: holds ? Math.min(holds_from, needsFrom) : null,
    touched_at: queue.now,
    ...size,
    ...job.report(),
  });
}

export async function markFailed(db: Sql, { request, report }: RequestJob, error: RequestError): Promise<void> {
  await updateRequest(db, request, { status: "failed", error: JSON.stringify(error), ...report() });
  if (!request.has_snapshot) return;
  // A commit whose answer was lost may have made the request ready after all.
  const now = await db.selectFrom("requests").select("status").where("id", "=", request.id).executeTakeFirst();
  if (now?.status !== "ready" && now?.status !== "confirmed")
    await deleteSnapshot(db, request.datasource_id, request.id);
}
