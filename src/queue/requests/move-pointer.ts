import { OdpError } from "../../model/errors.ts";
import type { Pointer } from "../../model/pointer.ts";
import { firstUnfetched } from "../../model/request-state.ts";
import type { LockedQueue } from "../queue-locks.ts";
import { dataReorganized } from "../read/read-units.ts";
import { deleteSnapshot } from "../snapshots.ts";
import { getSubscription, type Subscription } from "../subscriptions.ts";
import { getRequest, type RequestRow, updateRequest } from "./request-table.ts";
import { storedDeltas } from "./resume-points.ts";

export async function markConfirmed(queue: LockedQueue, request: RequestRow): Promise<RequestRow> {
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
  if (request.subscription_id === null) return;
  await updatePointer(queue, request.subscription_id, request.to_pointer, {
    initialized: true,
    last_request_id: delivered ? request.id : request.previous_id,
    confirmed_at: queue.now,
  });
}

/** The pointer stays, so the next request covers the same changes. */
export async function markCancelled({ trx }: LockedQueue, request: RequestRow): Promise<void> {
  await updateRequest(trx, request, { status: "cancelled", lease_until: null });
  if (request.has_snapshot) await deleteSnapshot(trx, request.datasource_id, request.id);
}

export interface Rewound {
  subscription: Subscription;
  cancelled: number[];
}

/** Puts the pointer back before a request, and cancels that one and all later ones. */
export async function rewindPointer(queue: LockedQueue, id: number, requestId: number): Promise<Rewound> {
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
  await updatePointer(queue, id, isInit ? pointer : request.from_pointer, {
    initialized: !isInit,
    last_request_id: request.previous_id,
  });
  const ids = cancelled.map((row) => row.id).sort((left, right) => left - right);
  return { subscription: await getSubscription(queue.trx, id), cancelled: ids };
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
  if (openId !== null && openId !== requestId) await markCancelled(queue, await getRequest(queue.trx, openId));
  if (request.status === "ready" || request.status === "cancelled") await markConfirmed(queue, resumed);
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

async function updatePointer(
  { trx }: LockedQueue,
  subscriptionId: number,
  pointer: Pointer,
  changes: Partial<Pick<Subscription, "initialized" | "last_request_id" | "confirmed_at">>,
): Promise<void> {
  await trx
    .updateTable("subscriptions")
    .set({ pointer: JSON.stringify(pointer), ...changes })
    .where("id", "=", subscriptionId)
    .execute();
}

export function requireFetched(request: RequestRow): void {
  const offset = firstUnfetched(request);
  if (offset === undefined) return;
  const number = Math.floor(offset / request.package_size) + 1;
  throw new OdpError(
    "not-fetched",
    `Package ${number} of request ${request.id} was never fetched to its end, so confirming would lose it. Fetch it first.`,
    { request: request.id, package: number },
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
