import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import type { DataSource } from "../../../core/model/datasource.ts";
import type { Posting } from "../../../core/model/posting.ts";
import type { TableSource } from "../../../core/model/source-settings.ts";
import { inSession, type SourceConnection, type SourceSession } from "../../connections/source-session.ts";
import type { CursorDelta, ExtractResult, ReadContext } from "../../extractor.ts";
import { readOptions } from "../../read-source.ts";
import type { Sources } from "../../sources.ts";
import { type OpenTable, openTable, readSelected } from "../read-table.ts";
import { connectionOf, describeRelation } from "../relation.ts";
import { lockLog, needsRenewal, renewLog } from "./install-log.ts";
import { areKeysExact, hasIrregularKeys, loggedKeys, loggedRows, planFor } from "./logged-rows.ts";
import {
  inspectLog,
  isWorking,
  type LogFacts,
  logTable,
  markTable,
  type TriggerLog,
  triggerLogOf,
} from "./trigger-log.ts";
import { ensureLog, logNameOf } from "./trigger-registry.ts";

interface TriggerCursor {
  fingerprint: string;
  /** What the source's mark is once the log has been cleared. */
  mark: string;
  irregular: boolean;
}

interface Found {
  log: TriggerLog;
  facts: LogFacts;
  /** None unless the log works. */
  entries: Entries | undefined;
}

const clearingMilliseconds = 60_000;
/** An extraction need not wait for a busy table, since it can compare without the log. */
const mendingSeconds = 1;

/** Since only keys are logged, an entry that is read twice does no harm. */
export function triggerDelta(sources: Sources, source: DataSource, spec: TableSource): CursorDelta<TriggerCursor> {
  const { db } = sources;
  let last: Found | undefined;
  return {
    incremental: true,

    async *extract({ cursor: stored, compare }, context) {
      const { signal } = context;
      const cursor = compare ? undefined : stored;
      const name = await logNameOf(db.sql, source, spec);
      let table = await openTable(sources, source, spec, context);
      try {
        last = await findLog(table, name);
        if (last.entries?.count === 0 && continues(cursor, last) && !needsRenewal(last.facts))
          return { cursor, complete: false };
        if (!last.entries) {
          await table.session.close();
          await ensureLog(sources, source, spec, { seconds: mendingSeconds, signal });
          table = await openTable(sources, source, spec, context);
        }
        // Log and rows are read in one snapshot.
        await table.session.snapshotOf(sql.id(table.relation.table!.schema, table.relation.table!.name));
        table = { ...table, relation: await describeRelation(table.session, spec) };
        last = await findLog(table, name);
        return yield* readChanges(table, last, cursor, context);
      } finally {
        await table.session.close();
      }
    },

    async hasNews(signal) {
      if (!last?.entries) return !last;
      const first = sql`select from ${logTable(last.log)} order by id limit 1`;
      const connection = await connectionOf(sources, spec);
      return (await inSession(connection, "read", signal, (session) => session.row(first))) !== undefined;
    },
  };
}

async function findLog({ session, source, relation }: OpenTable, name: string): Promise<Found> {
  const log = triggerLogOf(name, source, relation);
  const facts = await inspectLog(session, log);
  return { log, facts, entries: isWorking(session, log, facts) ? await readEntries(session, log) : undefined };
}

/** Whether the log holds every change since the cursor. If the marks differ, one side was restored or entries were lost. */
function continues(cursor: TriggerCursor | undefined, { facts, entries }: Found): cursor is TriggerCursor {
  return cursor?.fingerprint === facts.fingerprint && cursor.mark === entries?.mark && !entries.asksForComparison;
}

async function* readChanges(
  table: OpenTable,
  found: Found,
  cursor: TriggerCursor | undefined,
  context: ReadContext,
): AsyncGenerator<Posting[], ExtractResult<TriggerCursor>> {
  const { session, source, relation } = table;
  const { log, facts, entries } = found;
  const next = { fingerprint: facts.fingerprint, mark: randomUUID() };
  const afterCommit = entries && (() => tidyUp(session.connection, found, next.mark));

  if (continues(cursor, found) && (await areKeysExact(table, log))) {
    await planFor(table, log);
    const keys = await loggedKeys(table, log);
    const irregular = cursor.irregular || (await hasIrregularKeys(table, keys.all));
    yield* loggedRows(table, keys.all, entries!.removes ? keys.removed : undefined, irregular);
    return { cursor: { ...next, irregular }, complete: false, afterCommit };
  }
  if (!entries)
    context.log(
      "warning",
      `${relation.title} is too busy for its triggers to be put in order. It is compared as a whole.`,
    );
  else if (cursor)
    context.log("info", `The log may not hold every change of ${relation.title}. It is compared as a whole.`);
  const irregular = await hasIrregularKeys(table, relation.from);
  yield* readSelected(table, readOptions(source));
  return { cursor: { ...next, irregular }, complete: true, afterCommit };
}

function tidyUp(connection: SourceConnection, { log, facts, entries }: Found, mark: string): Promise<void> {
  return inSession(connection, "write", AbortSignal.timeout(clearingMilliseconds), async (session) => {
    await clearEntries(session, log, entries!, mark);
    if (needsRenewal(facts)) await renewLog(session, log);
  });
}

/** What a log holds in one snapshot. */
interface Entries {
  mark: string | null;
  count: number;
  /** Runs of consecutive ids. A transaction that is still open leaves a gap, so its entries are in none. */
  firsts: string[] | null;
  lasts: string[] | null;
  asksForComparison: boolean | null;
  removes: boolean | null;
}

async function readEntries(session: SourceSession, log: TriggerLog): Promise<Entries> {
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
async function clearEntries(session: SourceSession, log: TriggerLog, read: Entries, mark: string): Promise<void> {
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
