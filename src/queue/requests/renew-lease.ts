import { OdpError } from "../../model/errors.ts";
import type { Queues } from "../queues.ts";
import { wrongStatus } from "./move-pointer.ts";
import { getRequest, isOpen, type Request } from "./request-table.ts";

/**
 * Prolongs a holder's lease, or ends it with no seconds. One that ran out can be renewed until somebody else takes the request.
 * It does without the queue's lock, so that a long post cannot cost a consumer its lease.
 */
export async function renewLease({ db, clock }: Queues, id: number, holder: string, seconds: number): Promise<Request> {
  const now = clock.now();
  const { numUpdatedRows } = await db.sql
    .updateTable("requests")
    .set(seconds > 0 ? { lease_until: new Date(now.getTime() + seconds * 1000) } : { holder: null, lease_until: null })
    .set({ touched_at: now })
    .where("id", "=", id)
    .where("holder", "=", holder)
    .where("status", "in", ["running", "ready"])
    .executeTakeFirstOrThrow();
  const request = await getRequest(db.sql, id);
  if (numUpdatedRows > 0) return request;
  if (!isOpen(request)) throw wrongStatus(request, "leased");
  throw new OdpError(
    "lease-held",
    `Request ${id} is not leased to ${holder}: the lease ran out or was given up. Stop work on it, and open the next request.`,
    { holder: request.holder, leaseUntil: request.lease_until?.toISOString() ?? null, request: id },
  );
}
