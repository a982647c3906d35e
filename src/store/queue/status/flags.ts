import { type RawBuilder, sql } from "kysely";
import { addHours } from "../../../core/model/clock.ts";
import { odataSubscriberType } from "../../../core/model/odata-names.ts";
import type { Tsn } from "../../../core/model/pointer.ts";
import type { Flag } from "../../../core/model/request.ts";
import type { Sql } from "../../db/database.ts";
import { mergeSetting, readSetting } from "../../db/settings.ts";
import type { Queues } from "../queues.ts";

// These expressions speak of a subscription `s` and its queue `q`.
const pointer = sql`(s.pointer->'position')::bigint`;
const head = sql`(q.head->'position')::bigint`;
const tail = sql`(q.tail->'position')::bigint`;

/** Reorganization has deleted changes that the subscriber never confirmed, so it can get nothing more. */
const isExpired = sql<boolean>`(s.initialized and ${pointer} < ${tail})`;

/** Counts changes that were deleted too, so that an alert on lag does not fall silent when a subscription expires. */
export const unconfirmedRows = sql<number>`(${head} - ${pointer})`;

/** The stored changes that the subscriber can still get. */
export const pendingRows = sql<number>`(case when ${isExpired} then 0 else ${head} - greatest(${pointer}, ${tail}) end)`;

export const lostRows = sql<number>`(case when ${isExpired} then ${tail} - ${pointer} else 0 end)`;

/** OData has no confirm call. A request that was read to its end stays ready until its delta link is used. */
export const readUpTo = sql<number | null>`(case when s.subscriber_type = ${odataSubscriberType} then (
  select (to_pointer->'position')::bigint from odp.requests
  where subscription_id = s.id and status = 'ready' and fetched @> int8range(0, changes)) end)`;

function tsnAfter(position: unknown) {
  return sql<Tsn | null>`odp.tsn_after(s.datasource_id, ${position})`;
}

/** The TSN of the oldest stored change that the subscriber has not confirmed. */
export const pendingTsn = tsnAfter(pointer);

/** Like `pendingTsn`, but without the changes that an OData consumer has read. */
const unreadTsn = tsnAfter(sql`coalesce(${readUpTo}, ${pointer})`);

export interface FlagSettings {
  stalledAfterHours: number;
  unconfirmedAfterMinutes: number;
}

/** A daily load that is a little late is not stalled yet. */
const defaults: FlagSettings = { stalledAfterHours: 25, unconfirmedAfterMinutes: 60 };

export async function readFlagSettings(db: Sql): Promise<FlagSettings> {
  return { ...defaults, ...(await readSetting<FlagSettings>(db, "flags")) };
}

export async function changeFlagSettings(db: Sql, changes: Partial<FlagSettings>): Promise<FlagSettings> {
  return { ...defaults, ...(await mergeSetting(db, "flags", changes)) };
}

/** The last extraction for the queue `q` failed. */
export const isFailing = sql<boolean>`(q.datasource_id in (select datasource_id from odp.source_failures))`;

/** The subscriber's last comparison has found rows that are not the source's. */
export const differs = sql<boolean>`coalesce(
  (s.verification ->> 'missing')::bigint + (s.verification ->> 'extra')::bigint + (s.verification ->> 'changed')::bigint > 0, false)`;

export type FlagTests = Record<Flag, RawBuilder<boolean>>;

/** The condition under which each flag is raised now, for a subscription `s` and its queue `q`. */
export async function flagTests({ db, clock }: Pick<Queues, "db" | "clock">): Promise<FlagTests> {
  const { stalledAfterHours, unconfirmedAfterMinutes } = await readFlagSettings(db.sql);
  const now = clock.now();
  const quietSince = addHours(now, -stalledAfterHours);
  return {
    failing: isFailing,
    "load-failed": sql`(s.failure is not null)`,
    // The cheap tests come first, so that the units are not read for a healthy subscription.
    stalled: sql`(case when coalesce(s.confirmed_at, s.created_at) > ${quietSince} then false
      when not s.initialized and ${readUpTo} is null then true
      when ${pendingRows} = 0 then false
      else coalesce(${unreadTsn} <= ${quietSince.getTime() * 1000}, false) end)`,
    unconfirmed: sql`(s.id in (
      select subscription_id from odp.requests
      where status = 'ready' and subscription_id is not null and created_at <= ${addHours(now, -unconfirmedAfterMinutes / 60)})
      and ${readUpTo} is null)`,
    expired: isExpired,
    differs,
  };
}

export function isFlagged(tests: FlagTests): RawBuilder<boolean> {
  return sql`(${sql.join(Object.values(tests), sql` or `)})`;
}

export function raisedFlags(tests: FlagTests): RawBuilder<Flag[]> {
  const each = Object.entries(tests).map(([flag, test]) => sql`case when ${test} then ${sql.lit(flag)} end`);
  return sql`array_remove(array[${sql.join(each)}], null)`;
}
