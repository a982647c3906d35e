import { databaseNow, withHeartbeat } from "../../db/heartbeat.ts";
import type { Delivery } from "../../lines/deliver-changes.ts";
import { countRows } from "../../lines/render-changes.ts";
import type { DataSource } from "../../model/datasource.ts";
import { OdpError } from "../../model/errors.ts";
import { between, type Pointer } from "../../model/pointer.ts";
import { describeFailure } from "../describe-failure.ts";
import type { Queues } from "../queues.ts";
import { dataReorganized, readUnits } from "../read/read-units.ts";
import { deleteSnapshot, measureSnapshot, snapshotState } from "../snapshots.ts";
import { queueItself } from "../write/pack-units.ts";
import type { Feed, RequestJob } from "./feed.ts";
import { confirmLocked } from "./move-pointer.ts";
import { deliveryOf } from "./read-request.ts";
import { requestLog } from "./request-log.ts";
import { type RequestRow, updateRequest } from "./request-table.ts";

export type Extent = Pick<RequestRow, "changes" | "rows" | "bytes" | "compressed_bytes">;

interface Build {
  source: DataSource;
  request: RequestRow;
  feed: Feed;
  /** Lets a long poll drop a delta that turned out empty, and go on waiting. */
  discardsEmpty(): boolean;
}

/** The size of a range of the queue, if its totals tell it. Otherwise the rows must be counted. */
export function extentByTotals(
  { source, columns, predicate }: Delivery,
  from: Pointer,
  to: Pointer,
): Extent | undefined {
  const { position, updates } = between(from, to);
  const updatesVary = source.process === "ADD" || columns.length < source.transferred.length;
  if (position > 0 && (predicate || (updates > 0 && updatesVary))) return undefined;
  return extentOf(from, to, position + (source.process === "ABR" ? updates : 0));
}

function extentOf(from: Pointer, to: Pointer, rows: number): Extent {
  const { position, bytes, compressedBytes } = between(from, to);
  return { changes: rows > 0 ? position : 0, rows, bytes, compressed_bytes: compressedBytes };
}

export const buildName = (requestId: number): string => `request ${requestId}`;

/** Takes a running request to ready, or to failed. It goes on when the call that opened it has been answered. */
export function startBuild(queues: Queues, build: Build): Promise<void> {
  const { source, request, feed } = build;
  return queues.background.start(buildName(request.id), async (abort) => {
    const { entries, log } = requestLog(queues.clock);
    let progress = 0;
    const job: RequestJob = {
      source,
      request,
      snapshotId: request.id,
      predicate: request.filter?.predicate,
      signal: abort.signal,
      details: { ...feed.details },
      onProgress: (rows) => (progress += rows),
      log,
    };
    const report = (): Report => ({ progress, log: JSON.stringify(entries), details: JSON.stringify(job.details) });
    const beat = async (): Promise<void> => {
      const alive = await updateRequest(queues.db.sql, request, { heartbeat_at: databaseNow, ...report() });
      if (!alive) abort.abort(new OdpError("wrong-status", `Request ${request.id} was cancelled.`));
    };
    try {
      await withHeartbeat(beat, async () => finish(queues, build, await gather(queues, feed, job), report()));
    } catch (error) {
      const failed = {
        status: "failed",
        error: JSON.stringify(describeFailure(queues.log, error)),
        ...report(),
      } as const;
      await updateRequest(queues.db.sql, request, failed);
      await deleteUnlessReady(queues, request);
    }
  });
}

interface Report {
  progress: number;
  log: string;
  details: string;
}

interface Gathered {
  to: Pointer;
  extent: Extent;
}

async function gather(queues: Queues, feed: Feed, job: RequestJob): Promise<Gathered> {
  const { db } = queues;
  const { source, request } = job;
  await feed.refresh?.(job);
  if (request.has_snapshot) {
    const to = await (feed.snapshot ? feed.snapshot(job) : snapshotState(db, job));
    const { rows, bytes, compressedBytes } = await measureSnapshot(db.sql, source.id, request.id);
    return { to, extent: { changes: rows, rows, bytes, compressed_bytes: compressedBytes } };
  }
  const from = request.from_pointer;
  const to = feed.refresh ? await queues.locks.run(source, async ({ head }) => head) : request.to_pointer;
  const delivery = deliveryOf(source, request);
  const counted = async function* (): AsyncGenerator<Buffer> {
    for await (const run of readUnits(db, source, { snapshotId: queueItself, from: from.position, to: to.position })) {
      job.signal.throwIfAborted();
      yield run;
    }
  };
  return { to, extent: extentByTotals(delivery, from, to) ?? extentOf(from, to, await countRows(counted(), delivery)) };
}

function finish(
  queues: Queues,
  { request, discardsEmpty }: Build,
  { to, extent }: Gathered,
  report: Report,
): Promise<void> {
  return queues.locks.run(request.datasource_id, async (queue) => {
    if (request.mode === "delta" && extent.rows === 0 && discardsEmpty()) {
      await queue.trx.deleteFrom("requests").where("id", "=", request.id).where("status", "=", "running").execute();
      return;
    }
    const needsFrom = request.has_snapshot ? to.position : request.from_pointer.position;
    const holds = request.holds_from !== null;
    if (holds && needsFrom < queue.tail.position)
      throw dataReorganized("Changes that this request needs", "Open a new one.");
    const ready = await updateRequest(queue.trx, request, {
      status: "ready",
      to_pointer: JSON.stringify(to),
      holds_from:
        holds && (request.has_snapshot || to.position > needsFrom) ? Math.min(request.holds_from!, needsFrom) : null,
      touched_at: queue.now,
      ...extent,
      ...report,
    });
    if (!ready) throw new OdpError("wrong-status", `Request ${request.id} was cancelled.`);
    if (ready.rows === 0) await confirmLocked(queue, ready);
  });
}

/** A commit whose answer was lost may have made the request ready after all. */
async function deleteUnlessReady({ db }: Queues, { id, datasource_id, has_snapshot }: RequestRow): Promise<void> {
  if (!has_snapshot) return;
  const now = await db.sql.selectFrom("requests").select("status").where("id", "=", id).executeTakeFirst();
  if (now?.status !== "ready" && now?.status !== "confirmed") await deleteSnapshot(db.sql, datasource_id, id);
}
