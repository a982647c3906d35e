import { requireReleased } from "../../catalog/catalog.ts";
import type { DataSource } from "../../model/datasource.ts";
import { origin } from "../../model/pointer.ts";
import type { RequestMode } from "../../model/request.ts";
import type { Filter } from "../../model/selection.ts";
import type { LockedQueue } from "../queue-locks.ts";
import { requireWholeHistory } from "../read/read-state.ts";
import type { Subscription } from "../subscriptions.ts";
import { extentByTotals } from "./build-request.ts";
import type { Feed } from "./feed.ts";
import { advancePointer } from "./move-pointer.ts";
import { deliveryOf } from "./read-request.ts";
import type { RequestRow } from "./request-table.ts";

export interface NewRequest {
  mode: RequestMode;
  subscription?: Subscription;
  owner: string;
  fields: string[] | null;
  filter: Filter | null;
  packageSize: number;
  feed: Feed;
  lease?: Pick<RequestRow, "holder" | "lease_until">;
}

type RequestKind = Pick<NewRequest, "mode" | "filter" | "feed">;

/** Refuses a request that the source cannot serve now. It stores nothing. */
export async function admitRequest(queue: LockedQueue, source: DataSource, wanted: RequestKind): Promise<void> {
  requireReleased(source);
  await wanted.feed.admit?.(queue, wanted.filter);
  if (wanted.mode !== "delta" && !hasSnapshot(source, wanted)) requireWholeHistory(source, queue.tail);
}

function hasSnapshot(source: DataSource, { mode, feed }: RequestKind): boolean {
  return mode !== "delta" && (source.keyed || feed.snapshot !== undefined);
}

/**
 * Stores a request. A plain range of the queue is ready at once, since it copies nothing, and born confirmed
 * if it has no rows. Any other is left running, for `startBuild` to take up after the commit.
 */
export async function insertRequest(queue: LockedQueue, source: DataSource, wanted: NewRequest): Promise<RequestRow> {
  const { mode, subscription, filter, feed } = wanted;
  const { trx, head, now } = queue;
  await admitRequest(queue, source, wanted);
  const has_snapshot = hasSnapshot(source, wanted);

  const from = mode === "delta" ? subscription!.pointer : origin();
  const fields = source.project(wanted.fields).map(({ name }) => name);
  const delivery = deliveryOf(source, { mode, fields, filter, has_snapshot });
  const extent = has_snapshot || feed.refresh ? undefined : extentByTotals(delivery, from, head);
  const empty = extent?.rows === 0;
  const holdsFrom = has_snapshot
    ? subscription && Math.max(subscription.pointer.position, queue.tail.position)
    : from.position;

  const request = await trx
    .with("minted", (db) =>
      db.updateTable("queues").set({ last_tsn: queue.tsn }).where("datasource_id", "=", source.id),
    )
    .insertInto("requests")
    .values({
      datasource_id: source.id,
      subscription_id: subscription?.id,
      previous_id: subscription?.last_request_id,
      owner: wanted.owner,
      mode,
      status: empty ? "confirmed" : extent ? "ready" : "running",
      tsn: queue.tsn,
      fields,
      filter: filter && JSON.stringify(filter),
      package_size: wanted.packageSize,
      has_snapshot,
      from_pointer: JSON.stringify(from),
      to_pointer: JSON.stringify(head),
      holds_from: empty ? null : holdsFrom,
      details: JSON.stringify(feed.details ?? {}),
      created_at: now,
      touched_at: now,
      ...(empty ? { confirmed_at: now } : wanted.lease),
      ...extent,
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  if (empty) await advancePointer(queue, request);
  return request;
}
