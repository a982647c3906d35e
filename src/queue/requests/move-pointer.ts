import { OdpError } from "../../model/errors.ts";
import type { Pointer } from "../../model/pointer.ts";
import type { LockedQueue } from "../queue-locks.ts";
import type { Queues } from "../queues.ts";
import { dataReorganized } from "../read/read-units.ts";
import { deleteSnapshot } from "../snapshots.ts";
import { getSubscription, type Subscription } from "../subscriptions.ts";
import { firstUnfetched, getRequest, isOpen, type Request, type RequestRow, updateRequest } from "./request-table.ts";
import { storedDeltas } from "./resume-points.ts";

export interface Confirmed {
  request: Request;
  alreadyConfirmed: boolean;
}

export function confirmRequest(queues: Queues, { id, datasource_id }: RequestRow): Promise<Confirmed> {
  return queues.locks.run(datasource_id, async (queue) => {
    const request = await getRequest(queue.trx, id);
    if (request.status === "confirmed") return { request, alreadyConfirmed: true };
    if (request.status !== "ready") throw wrongStatus(request, "confirmed");
    requireFetched(request);
    return { request: { ...request, ...(await confirmLocked(queue, request)) }, alreadyConfirmed: false };
  });
}

export async function confirmLocked(queue: LockedQueue, request: RequestRow): Promise<RequestRow> {
  const confirmed = await updateRequest(queue.trx, request, {
    status: "confirmed",
    confirmed_at: queue.now,
    lease_until: null,
  });
  await advancePointer(queue, request);
  return confirmed!;
}

/** Puts a subscription's pointer at the end of its request. */
export async function advancePointer(queue: LockedQueue, request: RequestRow): Promise<void> {
  const delivered = request.mode === "init" || request.rows > 0;
  await setPointer(queue, request, request.to_pointer, true, delivered ? request.id : request.previous_id);
}

/** The pointer stays, so the next request covers the same changes. */
export function cancelRequest(queues: Queues, { id, datasource_id }: RequestRow): Promise<Request> {
  return queues.locks.run(datasource_id, async (queue) => {
    const request = await getRequest(queue.trx, id);
    if (request.status === "cancelled") return request;
    if (!isOpen(request)) throw wrongStatus(request, "cancelled");
    await cancelLocked(queue, request);
    return getRequest(queue.trx, id);
  });
}

export async function cancelLocked({ trx }: LockedQueue, request: RequestRow): Promise<void> {
  await updateRequest(trx, request, { status: "cancelled", lease_until: null });
  if (request.has_snapshot) await deleteSnapshot(trx, request.datasource_id, request.id);
}

export interface Rewound {
  subscription: Subscription;
  cancelled: number[];
}

/** Puts the pointer back before a request, and cancels that one and all later ones. */
export function rewind(queues: Queues, { id, datasource_id }: Subscription, requestId: number): Promise<Rewound> {
  return queues.locks.run(datasource_id, async (queue) => {
    const request = await getRequest(queue.trx, requestId);
    if (request.subscription_id !== id)
      throw new OdpError("not-found", `Subscription ${id} has no request ${requestId}.`);
    const isInit = request.mode === "init";
    if (request.status === "expired" || (!isInit && request.from_pointer.position < queue.tail.position)) {
      throw dataReorganized(`The rows of request ${requestId}`);
    }
    const { pointer, initialized } = await getSubscription(queue.trx, id);
    // A cancelled request may lie ahead of the pointer, and a rewind must never skip changes.
    if (!isInit && (!initialized || request.from_pointer.position > pointer.position)) {
      throw wrongStatus(request, "the point to rewind to");
    }
    const cancelled = await queue.trx
      .updateTable("requests")
      .set({ status: "cancelled", lease_until: null })
      .where("subscription_id", "=", id)
      .where("id", ">=", requestId)
      .where("status", "in", ["running", "ready", "confirmed"])
      .returning("id")
      .execute();
    await setPointer(queue, request, isInit ? pointer : request.from_pointer, !isInit, request.previous_id);
    const ids = cancelled.map((row) => row.id).sort((left, right) => left - right);
    return { subscription: await getSubscription(queue.trx, id), cancelled: ids };
  });
}

/**
 * Makes the next delta start where a request ended, which is how a consumer without a confirm call acknowledges:
 * it names the last request that it has. The pointer may go back for that, and an open request is superseded.
 */
export async function resumeAfter(queue: LockedQueue, subscription: Subscription, requestId: number): Promise<void> {
  if (subscription.last_request_id === requestId) return;
  const request = await getRequest(queue.trx, requestId);
  if (request.subscription_id !== subscription.id || request.status === "running" || request.status === "failed") {
    throw wrongStatus(request, "continued from");
  }
  requireFetched(request);
  const resumed = { ...request, to_pointer: await resumePointer(queue, request) };
  const openId = subscription.open_request_id;
  if (openId !== null && openId !== requestId) await cancelLocked(queue, await getRequest(queue.trx, openId));
  if (request.status === "ready" || request.status === "cancelled") await confirmLocked(queue, resumed);
  else await advancePointer(queue, resumed);
}

/** Under a selection, empty deltas may lie between a request and the next. Nothing is missed if their changes are gone. */
async function resumePointer({ trx, tail }: LockedQueue, request: RequestRow): Promise<Pointer> {
  if (request.to_pointer.position >= tail.position) return request.to_pointer;
  const next = await storedDeltas(trx, request.subscription_id!, tail)
    .select("from_pointer")
    .where("previous_id", "=", request.id)
    .limit(1)
    .executeTakeFirst();
  if (!next) throw dataReorganized(`The changes after request ${request.id}`);
  return next.from_pointer;
}

async function setPointer(
  { trx, now }: LockedQueue,
  { subscription_id }: RequestRow,
  pointer: Pointer,
  initialized: boolean,
  lastRequestId: number | null,
): Promise<void> {
  if (subscription_id === null) return;
  await trx
    .updateTable("subscriptions")
    .set({ pointer: JSON.stringify(pointer), initialized, last_request_id: lastRequestId, confirmed_at: now })
    .where("id", "=", subscription_id)
    .execute();
}

function requireFetched(request: RequestRow): void {
  const offset = firstUnfetched(request);
  if (offset === undefined) return;
  const number = Math.floor(offset / request.package_size) + 1;
  throw new OdpError(
    "not-fetched",
    `Package ${number} was never fetched to its end, so confirming would lose it. GET /v1/requests/${request.id}/packages/${number} first.`,
    { package: number },
  );
}

export function wrongStatus({ id, status, confirmed_at }: RequestRow, wanted: string): OdpError {
  const hint = status === "confirmed" ? " To get its rows again, rewind the subscription." : "";
  return new OdpError("wrong-status", `Request ${id} is ${status}, so it cannot be ${wanted}.${hint}`, {
    requestStatus: status,
    // Tells a caller who repeats a confirmation that the first one arrived before the request expired.
    ...(status === "expired" && { confirmedAt: confirmed_at?.toISOString() }),
  });
}
