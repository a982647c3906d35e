import { type RawBuilder, sql } from "kysely";
import type { Sql } from "../../db/database.ts";
import type { DataSource } from "../../model/datasource.ts";
import { changeModeColumn } from "../../model/field.ts";
import { unescapeValue } from "../../model/line.ts";
import type { Page, PageQuery } from "../../model/page.ts";
import { keepStored, type Posting, postingsPerBatch } from "../../model/posting.ts";
import type { SubareaRange } from "../../model/subareas.ts";
import type { Tsn } from "../../model/tsn.ts";
import type { LockedQueue } from "../../queue/queue-locks.ts";

/** Its `at` is its id. */
export interface WaitingPosting extends Posting {
  tsn: Tsn;
  subarea: number;
}

export interface WaitingScope {
  /** Without it postings come in the order of posting. With it they come by subarea, and in that order within each. */
  subareas?: SubareaRange | undefined;
  after?: Pick<WaitingPosting, "at" | "subarea"> | undefined;
  /** The last id. */
  upTo?: number | undefined;
  limit?: number | undefined;
}

const batchBytes = 4 * 1024 * 1024;

/** Keeps the transaction on the indexes. Statistics are always wrong about a table that fills and empties. */
export async function preferIndexes(trx: Sql): Promise<void> {
  await sql`
    select set_config(name, 'off', true) from unnest('{enable_seqscan,enable_bitmapscan,enable_sort,jit}'::text[]) as name
  `.execute(trx);
}

/** The next batch. All of a key's postings share a subarea, so in either order a key's oldest comes first. */
export async function readWaiting(trx: Sql, datasourceId: number, scope: WaitingScope): Promise<WaitingPosting[]> {
  const { subareas, after, upTo = Number.MAX_SAFE_INTEGER, limit = postingsPerBatch } = scope;
  const order = subareas ? sql`subarea, id` : sql`id`;
  const follows = subareas
    ? sql`(subarea, id) > (${after?.subarea ?? subareas.from}, ${after?.at ?? 0}) and subarea <= ${subareas.to}`
    : sql`id > ${after?.at ?? 0}`;
  const { rows } = await sql<WaitingPosting>`
    select id as at, tsn, subarea, action, key, line from (
      select *, sum(octet_length(line)) over (order by ${order} rows unbounded preceding) - octet_length(line) as bytes_before
      from odp.waiting_postings
      where datasource_id = ${datasourceId} and ${follows} and id <= ${upTo}
      order by ${order} limit ${limit}
    ) as batch
    where bytes_before < ${batchBytes}
    order by ${order}`.execute(trx);
  return rows;
}

/** Oldest first. A page of large rows may be short. */
export function listWaiting(db: Sql, { id }: DataSource, { cursor, limit }: PageQuery): Promise<Page<WaitingPosting>> {
  return db.transaction().execute(async (trx) => {
    await preferIndexes(trx);
    const items = await readWaiting(trx, id, { after: { at: Number(cursor ?? 0), subarea: 0 }, limit });
    const last = items.at(-1);
    const more = last && (await readWaiting(trx, id, { after: last, limit: 1 })).length > 0;
    return { items, next: more ? String(last.at) : null };
  });
}

/** Gives the ids of those that were still there. */
export async function removeWaiting(queue: LockedQueue, postings: Posting[]): Promise<Set<number>> {
  const which = sql`id = any(${postings.map(({ at }) => at)}::bigint[])`;
  return new Set(await remove<number[]>(queue, which, sql`coalesce(json_agg(id), '[]')`));
}

/** Gives how many there were. */
export function discardWaiting(queue: LockedQueue, { from, to }: { from: number; to: number }): Promise<number> {
  return remove<number>(queue, sql`id between ${from} and ${to}`, sql`count(*)`);
}

async function remove<Summary>(
  { trx, datasourceId }: LockedQueue,
  which: RawBuilder<unknown>,
  summary: RawBuilder<unknown>,
): Promise<Summary> {
  const { rows } = await sql<{ summary: Summary }>`
    with gone as (delete from odp.waiting_postings where datasource_id = ${datasourceId} and ${which} returning id)
    update odp.queues set waiting_postings = waiting_postings - (select count(*) from gone)
    where datasource_id = ${datasourceId}
    returning (select ${summary} from gone) as summary`.execute(trx);
  return rows[0]!.summary;
}

/** How many wait, and the id of the newest ever. A run stops there, so that busy producers cannot keep it going. */
export function waitingTotals(db: Sql, datasourceId: number): Promise<{ count: number; lastId: number }> {
  return db
    .selectFrom("queues")
    .select(["waiting_postings as count", "last_posting as lastId"])
    .where("datasource_id", "=", datasourceId)
    .executeTakeFirstOrThrow();
}

/** The row that would give this posting. */
export function postedRow(source: DataSource, { action, key, line }: Posting): Record<string, string> {
  const [columns, text] = action === "delete" ? [source.keyColumns, key] : [source.slots, line];
  const given = text
    .split("\t")
    .flatMap((value, place) => (value === keepStored ? [] : [[columns[place]!.name, unescapeValue(value)]]));
  return Object.fromEntries(action === "delete" ? [...given, [changeModeColumn, "D"]] : given);
}
