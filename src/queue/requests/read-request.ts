import { sql } from "kysely";
import type { Delivery } from "../../lines/deliver-changes.ts";
import type { DataSource } from "../../model/datasource.ts";
import { OdpError } from "../../model/errors.ts";
import type { Queues } from "../queues.ts";
import { dataReorganized, readUnits, type Span } from "../read/read-units.ts";
import { queueItself } from "../write/pack-units.ts";
import { packageCount, type Request, type RequestRow } from "./request-table.ts";

/** Some of a request's changes, by their offsets within it. */
export interface Part {
  start: number;
  end: number;
}

interface PartReader {
  delivery: Delivery;
  changes: AsyncIterable<Buffer>;
  /** Call once the rows are flushed to the client, and before the closing bytes are sent. A reader that stopped early says where. */
  markFetched(end?: number): Promise<void>;
}

export function wholeRequest({ changes }: RequestRow): Part {
  return { start: 0, end: changes };
}

/** Packages count from 1. */
export function packageOf(request: RequestRow, number: number): Part {
  requireReadable(request);
  const packages = packageCount(request);
  if (number > packages)
    throw new OdpError("not-found", `Request ${request.id} has ${packages} packages, so no package ${number}.`);
  const start = (number - 1) * request.package_size;
  return { start, end: Math.min(start + request.package_size, request.changes) };
}

export async function readRequest(queues: Queues, request: Request, part: Part): Promise<PartReader> {
  requireReadable(request);
  const source = await queues.catalog.resolve(request.datasource);
  return {
    delivery: deliveryOf(source, request),
    changes: readUnits(queues.db, source, spanOf(request, part)),
    async markFetched(end = part.end) {
      await queues.db.sql
        .updateTable("requests")
        .set({
          fetched: sql`fetched + int8multirange(int8range(${part.start}, ${end}))`,
          touched_at: queues.clock.now(),
        })
        .where("id", "=", request.id)
        .execute();
    },
  };
}

export function spanOf(request: RequestRow, { start, end }: Part): Span {
  if (request.has_snapshot) return { snapshotId: request.id, from: start, to: end };
  const { position } = request.from_pointer;
  return { snapshotId: queueItself, from: position + start, to: position + end };
}

export function deliveryOf(
  source: DataSource,
  request: Pick<RequestRow, "mode" | "fields" | "filter" | "has_snapshot">,
): Delivery {
  return {
    source,
    mode: request.mode,
    columns: request.fields.map((name) => source.column(name)),
    predicate: request.has_snapshot ? undefined : request.filter?.predicate,
  };
}

/** A cancelled delta is still a range of the queue, but a snapshot goes when its request is cancelled. */
export function requirePeekable(request: RequestRow): void {
  requireReadable(request);
  if (request.status === "cancelled" && request.has_snapshot) throw wasCancelled(request);
}

export function wasCancelled({ id }: RequestRow): OdpError {
  return new OdpError("wrong-status", `Request ${id} was cancelled. Open the next one to get its changes.`);
}

function requireReadable({ id, status, error }: RequestRow): void {
  if (status === "expired") throw dataReorganized(`The rows of request ${id}`, "Open a new request.");
  if (status === "failed") throw new OdpError("wrong-status", `Request ${id} failed: ${error?.detail}`);
  if (status === "running") {
    throw new OdpError(
      "wrong-status",
      `Request ${id} is still running. Wait for it with GET /v1/requests/${id}?wait=60.`,
    );
  }
}
