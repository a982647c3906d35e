import { type RawBuilder, sql } from "kysely";
import { fitsPatterns, type NamePatterns } from "../../catalog/name-patterns.ts";
import { type SortedQuery, sortedPage } from "../../db/sorted-page.ts";
import type { Page } from "../../model/page.ts";
import type { Totals } from "../../model/pointer.ts";
import type { Queues } from "../queues.ts";
import { flagTests, isFlagged } from "./flags.ts";
import { type QueueStatus, readQueueStatuses } from "./queue-status.ts";

function stored(total: keyof Totals): RawBuilder<number> {
  return sql`((q.head->${sql.lit(total)})::bigint - (q.tail->${sql.lit(total)})::bigint)`;
}

const sortKeys = {
  name: { text: sql`d.name` },
  subscriptions: { number: sql`coalesce(readers.count, 0)` },
  requests: { number: sql`q.requests` },
  units: { number: stored("units") },
  rows: { number: stored("position") },
  bytes: { number: stored("bytes") },
  compressedBytes: { number: stored("compressedBytes") },
  pendingRows: { number: sql`coalesce((q.head->'position')::bigint - readers.furthest_back, 0)` },
};

/** The planner leaves this join out unless the sort uses it. */
const readers = sql<{ datasource_id: number }>`(
  select datasource_id, count(*), min((pointer->'position')::bigint) as furthest_back from odp.subscriptions group by datasource_id)`;

export interface QueueQuery extends SortedQuery<keyof typeof sortKeys> {
  patterns: NamePatterns;
  flagged: boolean;
}

export async function listQueues(queues: Queues, query: QueueQuery): Promise<Page<QueueStatus>> {
  let select = queues.db.sql
    .selectFrom("datasources as d")
    .innerJoin("queues as q", "q.datasource_id", "d.id")
    .leftJoin(readers.as("readers"), "readers.datasource_id", "d.id")
    .select(["d.id", "d.name", "d.version"])
    .where(fitsPatterns("d.name", query.patterns));
  if (query.flagged) {
    const flagged = isFlagged(await flagTests(queues));
    select = select.where(
      sql<boolean>`exists (select from odp.subscriptions as s where s.datasource_id = d.id and ${flagged})`,
    );
  }
  // Many queues tie at zero, and read best in the order of their making whichever way the list is sorted.
  const tieBreaker = query.sort.startsWith("-") ? sql`-d.id` : sql`d.id`;
  const { items, next } = await sortedPage(select, sortKeys, tieBreaker, query);
  return { items: await readQueueStatuses(queues, await queues.catalog.load(items)), next };
}

interface QueueTotals {
  queues: number;
  requests: number;
  rows: number;
  bytes: number;
  compressedBytes: number;
}

export async function sumQueues({ db }: Queues, patterns: NamePatterns): Promise<QueueTotals> {
  const sum = (value: RawBuilder<unknown>): RawBuilder<number> => sql`coalesce(sum(${value}), 0)::bigint`;
  const { rows } = await sql<QueueTotals>`
    select count(*) as queues, ${sum(sql`q.requests`)} as requests, ${sum(stored("position"))} as rows,
           ${sum(stored("bytes"))} as bytes, ${sum(stored("compressedBytes"))} as "compressedBytes"
    from odp.queues as q left join odp.datasources as d on d.id = q.datasource_id
    where ${fitsPatterns("d.name", patterns)}`.execute(db.sql);
  return rows[0]!;
}
