import { sql } from "kysely";
import type { SourceSession } from "../../connections/source-session.ts";
import { lockLog } from "./install-log.ts";
import { logTable, markTable, type TriggerLog } from "./trigger-log.ts";

/** What a log holds in one snapshot. */
export interface Entries {
  mark: string | null;
  count: number;
  /** Runs of consecutive ids. A transaction that is still open leaves a gap, so its entries are in none. */
  firsts: string[] | null;
  lasts: string[] | null;
  asksForComparison: boolean | null;
  removes: boolean | null;
}

export async function readEntries(session: SourceSession, log: TriggerLog): Promise<Entries> {
  const entries = await session.row(sql<Entries>`
    select (select max(mark) from ${markTable(log)}) as mark, coalesce(sum(last - first + 1), 0)::float8 as count,
      array_agg(first::text) as firsts, array_agg(last::text) as lasts,
      bool_or(keyless) as "asksForComparison", bool_or(removes) as removes
    from (
      select min(id) as first, max(id) as last, bool_or(keyless) as keyless, bool_or(removes) as removes
      from (select id, key is null as keyless, removes, id - row_number() over (order by id) as run from ${logTable(log)}) as entries
      group by run) as runs`);
  return entries!;
}

/**
 * Deletes exactly the entries that were read, and sets the new mark. If the log is no longer the one that was read,
 * the marks are left to differ, so that the next extraction compares.
 */
export async function clearEntries(
  session: SourceSession,
  log: TriggerLog,
  read: Entries,
  mark: string,
): Promise<void> {
  await lockLog(session, log.name);
  const now = await session.row(sql<Pick<Entries, "mark">>`select max(mark) as mark from ${markTable(log)}`);
  if (now!.mark !== read.mark) return;
  // Generating the ids keeps the join an equality, which no statistics can turn into a quadratic plan.
  // The log's own trigger deletes the old mark.
  const { rowCount } = await session.query(sql`
    delete from ${logTable(log)} where id in (
      select generate_series(first, last) from unnest(${read.firsts}::bigint[], ${read.lasts}::bigint[]) as runs (first, last))`);
  if (rowCount === read.count) await session.query(sql`insert into ${markTable(log)} values (${mark})`);
}
