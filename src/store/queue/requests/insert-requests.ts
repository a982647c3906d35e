import { type Insertable, sql } from "kysely";
import type { DataSource } from "../../../core/model/datasource.ts";
import { origin, type Pointer } from "../../../core/model/pointer.ts";
import type { RequestMode } from "../../../core/model/request.ts";
import type { Filter } from "../../../core/model/selection.ts";
import type { Sql } from "../../db/database.ts";
import type { Tables } from "../../db/tables.ts";
import type { LockedQueue } from "../queue-locks.ts";
import type { Subscription } from "../subscriptions.ts";
import { type Composite, compositeOf } from "./composite.ts";
import { advancePointer } from "./move-pointer.ts";
import { type RequestSize, sizeByTotals } from "./request-span.ts";
import { type LeaseTerms, leaseColumns } from "./subscriber-lease.ts";

export interface NewRequest {
  source: DataSource;
  mode: RequestMode;
  subscription?: Subscription | undefined;
  owner: string;
  fields: string[] | null;
  filter: Filter | null;
  packageSize: number;
  /** Its rows will be copied, rather than read from a range of the queue. */
  hasSnapshot: boolean;
  /** For a snapshot of an earlier position. */
  holdsFrom?: number | undefined;
  lease?: LeaseTerms | undefined;
  details?: Record<string, unknown> | undefined;
}

type NewRequestRow = Insertable<Tables["requests"]>;

export interface Insertion {
  /** Gives the requests an id in common, by which callers know them as a composite request. */
  asComposite?: boolean | undefined;
  /** The requests' end is not known yet, since a source must be asked for its changes first. */
  endsLater?: boolean | undefined;
}

/**
 * Stores requests that end at the heads of their queues, whose locks the transaction holds. A plain range of a queue is
 * ready at once, since it copies nothing. Any other is left running. If there are no rows at all, they are confirmed.
 */
export async function insertRequests(
  queues: LockedQueue[],
  wanted: NewRequest[],
  { asComposite, endsLater }: Insertion = {},
): Promise<Composite> {
  const { trx, tsn, now } = queues[0]!;
  const queueOf = new Map(queues.map((queue) => [queue.datasourceId, queue]));
  const rows = wanted.map((request) => {
    const queue = queueOf.get(request.source.id)!;
    const size = endsLater ? undefined : sizeAtHead(queue, request);
    return size ? readyRow(queue, request, size) : runningRow(queue, request);
  });
  const isEmpty = rows.every((row) => row.rows === 0);
  const shared: Partial<NewRequestRow> = {
    composite_id: asComposite ? await nextRequestId(trx) : null,
    ...(isEmpty && { status: "confirmed", confirmed_at: now, holder: null, lease_until: null }),
  };
  const written = sql<boolean>`datasource_id = any(${wanted.map(({ source }) => source.id)})`;
  const stored = await trx
    .with("minted", (db) => db.updateTable("queues").set({ last_tsn: tsn }).where(written))
    .insertInto("requests")
    .values(rows.map((row) => ({ ...row, ...shared })))
    .returningAll()
    .execute();
  if (isEmpty) await advancePointer({ trx, now }, ...stored);
  const members = stored.map((row, index) => ({ ...row, datasource: wanted[index]!.source, abandoned: false }));
  return compositeOf(shared.composite_id ?? stored[0]!.id, members);
}

/** Undefined if the rows have to be copied or counted first. */
function sizeAtHead({ head }: LockedQueue, wanted: NewRequest): RequestSize | undefined {
  const { source, mode, fields, filter, hasSnapshot } = wanted;
  const delivery = { source, mode, columns: source.project(fields), predicate: filter?.predicate };
  return hasSnapshot ? undefined : sizeByTotals(delivery, startOf(wanted), head);
}

function runningRow({ head, tail, tsn, now }: LockedQueue, wanted: NewRequest): NewRequestRow {
  const { source, subscription, filter, hasSnapshot } = wanted;
  const from = startOf(wanted);
  return {
    datasource_id: source.id,
    subscription_id: subscription?.id,
    previous_id: subscription?.last_request_id,
    owner: wanted.owner,
    mode: wanted.mode,
    status: "running",
    tsn,
    fields: source.project(wanted.fields).map(({ name }) => name),
    filter: filter && JSON.stringify(filter),
    package_size: wanted.packageSize,
    has_snapshot: hasSnapshot,
    from_pointer: JSON.stringify(from),
    to_pointer: JSON.stringify(head),
    holds_from:
      wanted.holdsFrom ??
      (hasSnapshot ? subscription && Math.max(subscription.pointer.position, tail.position) : from.position),
    details: JSON.stringify(wanted.details ?? {}),
    created_at: now,
    touched_at: now,
    ...leaseColumns(wanted.lease, now),
  };
}

function readyRow(queue: LockedQueue, wanted: NewRequest, size: RequestSize): NewRequestRow {
  return { ...runningRow(queue, wanted), status: "ready", ...size, ...(size.rows === 0 && { holds_from: null }) };
}

function startOf({ mode, subscription }: NewRequest): Pointer {
  return mode === "delta" ? subscription!.pointer : origin();
}

/** Lets a new database count its requests from 1. See `next_request_id` in the migrations for what a restore does. */
export async function startRequestIds(db: Sql): Promise<void> {
  await sql`
    insert into odp.request_id_origin (database_id) select oid from pg_database where datname = current_database()
    on conflict do nothing`.execute(db);
}

/** Composite requests draw from the same ids as requests. */
async function nextRequestId(db: Sql): Promise<number> {
  const { rows } = await sql<{ id: number }>`select odp.next_request_id() as id`.execute(db);
  return rows[0]!.id;
}
