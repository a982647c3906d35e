import { type RawBuilder, sql } from "kysely";
import type { Sql } from "../../db/database.ts";
import { readSetting, writeSetting } from "../../db/settings.ts";
import { addHours } from "../../model/clock.ts";
import type { Flag } from "../../model/request.ts";
import type { Tsn } from "../../model/tsn.ts";
import type { Queues } from "../queues.ts";
import { queueItself } from "../write/pack-units.ts";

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
  const settings = { ...(await readFlagSettings(db)), ...changes };
  await writeSetting(db, "flags", settings);
  return settings;
}

// These expressions speak of a subscription `s` and its queue `q`.
const pointer = sql`(s.pointer->'position')::bigint`;
export const pendingRows = sql<number>`((q.head->'position')::bigint - ${pointer})`;
/** Of the oldest change that the subscriber has not confirmed. */
export const pendingTsn = sql<Tsn | null>`(
  select tsn from odp.units where datasource_id = s.datasource_id and snapshot_id = ${queueItself} and end_position > ${pointer}
  order by end_position limit 1)`;

export type FlagTests = Record<Flag, RawBuilder<boolean>>;

/** The condition under which each flag is raised now. */
export async function flagTests({ db, clock }: Queues): Promise<FlagTests> {
  const { stalledAfterHours, unconfirmedAfterMinutes } = await readFlagSettings(db.sql);
  const now = clock.now();
  const quietSince = addHours(now, -stalledAfterHours);
  const expired = sql<boolean>`(s.initialized and ${pointer} < (q.tail->'position')::bigint)`;
  return {
    // The cheap tests come first, so that a healthy subscription costs no look at the units.
    stalled: sql`(case when coalesce(s.confirmed_at, s.created_at) > ${quietSince} or ${pendingRows} = 0 or ${expired} then false
      else coalesce(${pendingTsn} <= ${quietSince.getTime() * 1000}, false) end)`,
    unconfirmed: sql`(s.id in (
      select subscription_id from odp.requests
      where status = 'ready' and subscription_id is not null and created_at <= ${addHours(now, -unconfirmedAfterMinutes / 60)}))`,
    expired,
  };
}

export function isFlagged(tests: FlagTests): RawBuilder<boolean> {
  return sql`(${sql.join(Object.values(tests), sql` or `)})`;
}

export function raisedFlags(tests: FlagTests): RawBuilder<Flag[]> {
  const each = Object.entries(tests).map(([flag, test]) => sql`case when ${test} then ${sql.lit(flag)} end`);
  return sql`array_remove(array[${sql.join(each)}], null)`;
}
