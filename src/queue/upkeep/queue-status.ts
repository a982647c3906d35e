import { sql } from "kysely";
import type { Sql } from "../../db/database.ts";
import { addHours } from "../../model/clock.ts";
import type { DataSource } from "../../model/datasource.ts";
import type { Pointer } from "../../model/pointer.ts";
import type { Queues } from "../queues.ts";
import type { Span } from "../read/read-units.ts";
import { queueItself } from "../write/pack-units.ts";
import { deletionBounds, type Hold, listHolds, patienceDays, type QueueEnds } from "./holds.ts";
import { readRetention } from "./retention.ts";

export interface QueueStatus extends QueueEnds {
  subscriptions: number;
  requests: number;
  /** Of the oldest unit. */
  lowerTsn: number | null;
  /** Those that keep at least one row. */
  holds: Hold[];
  /** The position up to which nothing holds the queue. */
  unheldUpTo: number;
}

interface QueueRow extends Pick<QueueStatus, "subscriptions" | "requests" | "lowerTsn"> {
  id: number;
  head: Pointer;
  tail: Pointer;
}

/** Reads totals and indexes only, so it costs the same however many rows are queued. */
export async function readQueueStatuses({ db, clock }: Queues, sources: DataSource[]): Promise<QueueStatus[]> {
  const byId = new Map(sources.map((source) => [source.id, source]));
  const { rows } = await sql<QueueRow>`
    select datasource_id as id, head, tail,
      (select count(*) from odp.subscriptions where datasource_id = queue.datasource_id) as subscriptions,
      (select count(*) from odp.requests where datasource_id = queue.datasource_id) as requests,
      (select tsn from odp.units
       where datasource_id = queue.datasource_id and snapshot_id = ${queueItself} and end_position > (tail->'position')::bigint
       order by end_position limit 1) as "lowerTsn"
    from unnest(${[...byId.keys()]}::integer[]) with ordinality as wanted (datasource_id, place)
    join odp.queues as queue using (datasource_id)
    order by place`.execute(db.sql);

  const [retention, now] = [await readRetention(db.sql), clock.now()];
  const queues = rows.map(({ id, ...row }) => ({ ...row, source: byId.get(id)! }));
  const holdsByQueue = await listHolds(db.sql, queues, retention, now);
  const statuses: QueueStatus[] = [];
  for (const [place, queue] of queues.entries()) {
    const all = holdsByQueue[place]!;
    const { firm, confirmed } = deletionBounds(queue, all, retention, now);
    const holds = all.filter(({ position }) => position < queue.head.position);
    const days = patienceDays(all, retention);
    for (const hold of holds) {
      if (hold.kind === "subscription" && days !== undefined)
        hold.until = await overdueAt(db.sql, queue.source, hold, days);
    }
    statuses.push({ ...queue, holds, unheldUpTo: Math.max(queue.tail.position, Math.min(firm, confirmed)) });
  }
  return statuses;
}

async function overdueAt(db: Sql, source: DataSource, { position }: Hold, days: number): Promise<Date | null> {
  const [unit] = await listUnits(
    db,
    source.id,
    { snapshotId: queueItself, from: position, to: Number.MAX_SAFE_INTEGER },
    1,
  );
  return unit ? addHours(new Date(unit.tsn / 1000), days * 24) : null;
}

export interface UnitSummary {
  end: number;
  tsn: number;
  changes: number;
  updates: number;
  deletes: number;
  bytes: number;
  compressedBytes: number;
  version: number;
}

export function listUnits(
  db: Sql,
  datasourceId: number,
  { snapshotId, from, to }: Span,
  limit: number,
): Promise<UnitSummary[]> {
  return db
    .selectFrom("units")
    .select(["end_position as end", "tsn", "changes", "updates", "deletes", "bytes", "version"])
    .select(sql<number>`pg_column_size(data)`.as("compressedBytes"))
    .where("datasource_id", "=", datasourceId)
    .where("snapshot_id", "=", snapshotId)
    .where("end_position", ">", from)
    .where("end_position", "<=", to)
    .orderBy("end_position")
    .limit(limit)
    .execute();
}
