import type { DataSource } from "../../model/datasource.ts";
import { hasCode, OdpError } from "../../model/errors.ts";
import type { LockedQueue } from "../queue-locks.ts";
import type { Queues } from "../queues.ts";
import { dataReorganized } from "../read/read-units.ts";
import { getSubscription, isOverrun, type Subscription } from "../subscriptions.ts";
import { awaitRequest, throwIfFailed } from "./await-request.ts";
import { awaitRows } from "./await-rows.ts";
import { startBuild } from "./build-request.ts";
import type { Feed } from "./feed.ts";
import { insertRequest, type NewRequest } from "./insert-request.ts";
import { cancelLocked, resumeAfter } from "./move-pointer.ts";
import { getRequest, isOpen, noSuchRequest, type Request, type RequestRow, updateRequest } from "./request-table.ts";

export interface Patience {
  /** How long to wait for a running request before giving it as it is. */
  patienceSeconds: number;
  /** Aborted when the caller has gone. */
  signal?: AbortSignal | undefined;
}

export interface OpenOptions extends Patience {
  packageSize: number;
  /** How long to wait for a change before giving an empty delta. */
  waitSeconds?: number | undefined;
  lease?: { holder: string; seconds: number } | undefined;
  /** Opens a new delta from the end of this request, in place of an open one. See `resumeAfter`. */
  after?: number | undefined;
  feedFor(source: DataSource, mode: "init" | "delta"): Feed;
}

export interface Opened {
  request: Request;
  /** False if an unconfirmed request was handed out again. */
  created: boolean;
}

/** Gives a subscription's unconfirmed request, or else opens its next: first the init, then deltas. */
export async function openRequest(queues: Queues, subscription: Subscription, options: OpenOptions): Promise<Opened> {
  const deadline = performance.now() + (options.waitSeconds ?? 0) * 1000;
  const watch = options.waitSeconds ? queues.signals.watch(subscription.datasource_id, subscription.id) : undefined;
  const mayWait = (): boolean =>
    performance.now() < deadline && !options.signal?.aborted && !queues.background.signal.aborted;
  try {
    // A source that must be asked for its changes is asked once, before any waiting.
    for (
      let current = subscription, refreshes = true;
      ;
      current = await getSubscription(queues.db.sql, subscription.id)
    ) {
      const source = await queues.catalog.resolve(current.datasource);
      const asksSource = refreshes && options.feedFor(source, "delta").refresh !== undefined;
      if (watch && !asksSource) await awaitRows(queues, source, current, watch, deadline, options.signal);
      options.signal?.throwIfAborted();
      try {
        const opened = await attempt(queues, source, current, options, refreshes, mayWait);
        if (opened) return opened;
        refreshes = !mayWait();
      } catch (error) {
        if (!hasCode(error, "definition-changed")) throw error;
      }
    }
  } finally {
    watch?.close();
  }
}

/** Gives nothing if the caller should look again: the delta was empty and there is time to wait. */
async function attempt(
  queues: Queues,
  source: DataSource,
  { id, datasource }: Subscription,
  options: OpenOptions,
  refreshes: boolean,
  mayWait: () => boolean,
): Promise<Opened | undefined> {
  let feed: Feed = {};
  const found = await queues.locks.run(source, async (queue) => {
    if (options.after !== undefined) await resumeAfter(queue, await getSubscription(queue.trx, id), options.after);
    const subscription = await getSubscription(queue.trx, id);
    if (isOverrun(subscription)) throw dataReorganized(`Changes that subscription ${id} never confirmed`);
    const open =
      subscription.open_request_id === null ? undefined : await getRequest(queue.trx, subscription.open_request_id);
    if (open && isOpen(open)) {
      if (options.after === undefined) return { row: await takeLease(queue, open, options), created: false };
      await cancelLocked(queue, open);
    }
    const mode = subscription.initialized ? "delta" : "init";
    feed = options.feedFor(source, mode);
    if (mode === "delta" && !refreshes) feed = { ...feed, refresh: undefined };
    if (mode === "delta" && !feed.refresh && queue.head.position === subscription.pointer.position && mayWait())
      return undefined;
    const { owner, fields, filter } = subscription;
    const wanted = { mode, subscription, owner, fields, filter, feed, packageSize: options.packageSize } as const;
    return { row: await insertRequest(queue, source, { ...wanted, lease: leaseOf(queue, options) }), created: true };
  });
  if (!found) return undefined;
  const { row, created } = found;
  if (row.status !== "running") return { request: { ...row, datasource, abandoned: false }, created };

  const answerBy = performance.now() + options.patienceSeconds * 1000;
  // A request that was shown to the caller as running must not vanish afterwards.
  const discardsEmpty = (): boolean => mayWait() && performance.now() < answerBy - 1000;
  if (created) void startBuild(queues, { source, request: row, feed, discardsEmpty });
  const request = await awaitRequest(queues, row.id, options.patienceSeconds * 1000, options.signal);
  throwIfOutdated(request);
  // Somebody else's request may have died with its instance, which is no reason to fail this call.
  return request && (created || request.status !== "failed") ? { request, created } : undefined;
}

/** A request that a new definition overtook is no failure to show: the caller opens another by that definition. */
function throwIfOutdated(request: Request | undefined): void {
  if (request?.error?.code === "definition-changed") throwIfFailed(request);
}

function leaseOf({ now }: LockedQueue, { lease }: OpenOptions): NewRequest["lease"] {
  return lease && { holder: lease.holder, lease_until: new Date(now.getTime() + lease.seconds * 1000) };
}

async function takeLease(queue: LockedQueue, open: RequestRow, options: OpenOptions): Promise<RequestRow> {
  const { holder, lease_until } = open;
  if (lease_until && lease_until > queue.now && holder !== options.lease?.holder) {
    const leaseUntil = lease_until.toISOString();
    const detail = `Request ${open.id} is leased to ${holder} until ${leaseUntil}. Try again once it is confirmed or the lease has run out.`;
    throw new OdpError("lease-held", detail, { holder, leaseUntil, request: open.id });
  }
  const lease = leaseOf(queue, options) ?? { holder: null, lease_until: null };
  return (await updateRequest(queue.trx, open, { ...lease, touched_at: queue.now })) ?? open;
}

/** A full or repair request needs no subscription and moves no pointer. */
export async function openFullRequest(
  queues: Queues,
  source: DataSource,
  wanted: Pick<NewRequest, "owner" | "fields" | "filter" | "packageSize" | "feed"> & Patience,
): Promise<Request> {
  const row = await queues.locks.run(source, (queue) => insertRequest(queue, source, { ...wanted, mode: "full" }));
  if (row.status === "running")
    void startBuild(queues, { source, request: row, feed: wanted.feed, discardsEmpty: () => false });
  const request = await awaitRequest(queues, row.id, wanted.patienceSeconds * 1000, wanted.signal);
  if (!request) throw noSuchRequest(row.id);
  throwIfOutdated(request);
  return request;
}
