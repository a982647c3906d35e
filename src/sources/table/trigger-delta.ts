import { sql } from "kysely";
import type { Sql } from "../../db/database.ts";
import type { DataSource } from "../../model/datasource.ts";
import type { TableSource } from "../../model/extractor-sources.ts";
import type { Posting } from "../../model/posting.ts";
import { inSession, type SourceConnection, SourceSession } from "../connections/source-session.ts";
import type { Delta, ExtractResult, ReadContext } from "../extractor.ts";
import { readOptions } from "../read-source.ts";
import type { Sources } from "../sources.ts";
import type { DeltaMethod } from "./delta-method.ts";
import { hasIrregularKeys, loggedKeys, loggedRows } from "./logged-rows.ts";
import { connectionOf } from "./open-table.ts";
import { type OpenTable, readSelected } from "./read-table.ts";
import { bind, describeRelation } from "./relation.ts";
import { fingerprintOf, installTriggerLog, logTable, type TriggerLog, triggerLogOf } from "./trigger-log.ts";
import { dropUnusedTriggerLogs, triggerLogName } from "./trigger-registry.ts";

interface TriggerCursor {
  fingerprint: string | undefined;
  irregular: boolean;
}

/** A run of consecutive ids. A transaction that is still open leaves a gap, so its entries are in none. */
interface Entries {
  first: string;
  last: string;
  truncated: boolean;
}

const clearingMilliseconds = 60_000;

/** Captures changes as SLT does. Since only keys are logged, an entry that is read twice does no harm. */
export const triggerMethod: DeltaMethod = {
  install: async ({ db, connections, background }, source, spec) =>
    ensureTriggerLog(db.sql, await connectionOf(connections, spec), source, spec, background.signal),
  delta: triggerDelta,
  tearDown: dropUnusedTriggerLogs,
};

function triggerDelta(
  { db: { sql: db }, connections }: Sources,
  source: DataSource,
  spec: TableSource,
): Delta<TriggerCursor> {
  let known: TriggerLog | undefined;
  return {
    // After the service's database was restored from a backup, the log lacks what had been extracted since.
    incremental: true,

    async *extract({ cursor: stored, compare }, context) {
      const cursor = compare ? undefined : stored;
      const connection = await connectionOf(connections, spec);
      const log = await ensureTriggerLog(db, connection, source, spec, context.signal);
      const session = await SourceSession.open(connection, "read", context.signal);
      try {
        await session.snapshotOf(sql.id(log.table.schema, log.table.name));
        return yield* readChanges(
          { session, source, relation: await describeRelation(session, spec) },
          log,
          cursor,
          context,
        );
      } finally {
        await session.close();
      }
    },

    async hasNews(signal) {
      const connection = await connectionOf(connections, spec);
      const log = known ?? (await ensureTriggerLog(db, connection, source, spec, signal));
      // A look that fails leaves the log unknown, so the next one mends it.
      known = undefined;
      const first = sql`select from ${logTable(log)} order by id limit 1`;
      const entry = await inSession(connection, "read", signal, (session) => session.row(first));
      known = log;
      return entry !== undefined;
    },
  };
}

/** Installs the log, or mends it after someone has dropped or disabled a part of it. */
async function ensureTriggerLog(
  db: Sql,
  connection: SourceConnection,
  source: DataSource,
  spec: TableSource,
  signal: AbortSignal,
): Promise<TriggerLog> {
  const name = await triggerLogName(db, source, spec);
  const { log, fingerprint } = await inSession(connection, "read", signal, async (session) => {
    const relation = await describeRelation(session, spec);
    for (const column of source.keyColumns) bind(relation, column);
    const log = triggerLogOf(name, source, relation);
    return { log, fingerprint: await fingerprintOf(session, log) };
  });
  if (!fingerprint)
    await inSession(connection, "write", signal, (session) => installTriggerLog(session, log, source.name));
  return log;
}

/** Log and rows are read in one snapshot. */
async function* readChanges(
  table: OpenTable,
  log: TriggerLog,
  cursor: TriggerCursor | undefined,
  context: ReadContext,
): AsyncGenerator<Posting[], ExtractResult<TriggerCursor>> {
  const { session, source, relation } = table;
  const fingerprint = await fingerprintOf(session, log);
  const { rows: entries } = await session.query(sql<Entries>`
    select min(id) as first, max(id) as last, bool_or(key is null) as truncated
    from (select id, key, id - row_number() over (order by id) as run from ${logTable(log)}) as entries group by run`);
  const afterCommit = entries.length > 0 ? () => clear(session.connection, log, entries) : undefined;

  if (!cursor || !fingerprint || fingerprint !== cursor.fingerprint || entries.some(({ truncated }) => truncated)) {
    if (cursor)
      context.log(
        "info",
        `${relation.title} was truncated or altered, or its triggers were. It is compared as a whole.`,
      );
    const irregular = await hasIrregularKeys(table, relation.from);
    yield* readSelected(table, readOptions(source));
    return { cursor: { fingerprint, irregular }, complete: true, afterCommit };
  }
  if (entries.length === 0) return { cursor, complete: false };
  const keys = await loggedKeys(table, log);
  const irregular = cursor.irregular || (await hasIrregularKeys(table, keys));
  yield* loggedRows(table, keys, irregular);
  return { cursor: { fingerprint, irregular }, complete: false, afterCommit };
}

async function clear(connection: SourceConnection, log: TriggerLog, entries: Entries[]): Promise<void> {
  const [firsts, lasts] = [entries.map(({ first }) => first), entries.map(({ last }) => last)];
  // Generating the ids keeps the join an equality, which no statistics can turn into a quadratic plan.
  const statement = sql`
    delete from ${logTable(log)}
    where id in (select generate_series(first, last) from unnest(${firsts}::bigint[], ${lasts}::bigint[]) as runs (first, last))`;
  await inSession(connection, "write", AbortSignal.timeout(clearingMilliseconds), (session) =>
    session.query(statement),
  );
}
