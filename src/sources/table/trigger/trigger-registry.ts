import { randomBytes } from "node:crypto";
import type { DataSource } from "../../../core/model/datasource.ts";
import type { TableSource } from "../../../core/model/source-settings.ts";
import type { Sql } from "../../../store/db/database.ts";
import { databaseNow } from "../../../store/db/lease.ts";
import type { SourceSession } from "../../connections/source-session.ts";
import type { Sources } from "../../sources.ts";
import { connectionOf, withRelation } from "../relation.ts";
import { type Attempts, installLog, removeLog } from "./install-log.ts";
import { inspectLog, isWorking, triggerLogOf } from "./trigger-log.ts";

/** Installs the log, or replaces one that does not work. Gives false if the table stayed busy. */
export async function ensureLog(
  sources: Pick<Sources, "db" | "connections">,
  source: DataSource,
  spec: TableSource,
  attempts: Attempts,
  beforeFirst?: (session: SourceSession) => Promise<void>,
): Promise<boolean> {
  const db = sources.db.sql;
  const connection = await connectionOf(sources, spec);
  const name = await logNameOf(db, source, spec);
  const broken = await withRelation(connection, spec, attempts.signal, async (session, relation) => {
    const log = triggerLogOf(name, source, relation);
    const facts = await inspectLog(session, log);
    if (!facts.logOid) await beforeFirst?.(session);
    return isWorking(session, log, facts) ? undefined : log;
  });
  if (!broken) return true;
  if (!(await installLog(connection, broken, source.name, attempts))) return false;
  if ((await claimLog(db, source, spec, name)) === name) return true;
  // The note was swept meanwhile, and somebody else has noted another log for the same subject.
  await removeLog(connection, name, attempts);
  return ensureLog(sources, source, spec, attempts);
}

/** What a log was made for. A definition with another subject needs another log. */
export function subjectOf({ definition: { source }, keyColumns }: DataSource): string | undefined {
  if (source.kind !== "table" || source.delta?.method !== "trigger" || source.paused) return undefined;
  return JSON.stringify([source.connection, source.table, ...keyColumns.map(({ name }) => name).sort()]);
}

/** The name is random, as other services may capture the same table. */
export async function logNameOf(db: Sql, source: DataSource, spec: TableSource): Promise<string> {
  const known = await db
    .selectFrom("trigger_logs")
    .select("name")
    .where((where) => where.and({ datasource: source.name, subject: subjectOf(source)! }))
    .executeTakeFirst();
  return known?.name ?? claimLog(db, source, spec, `odp_log_${randomBytes(8).toString("hex")}`);
}

/**
 * Notes a log, so that it is never forgotten, and gives the name that is noted for its subject. It is called again
 * after installing: a sweep that ran in between has found nothing to remove, and may have deleted the note.
 */
export async function claimLog(
  db: Sql,
  source: DataSource,
  { connection }: TableSource,
  name: string,
): Promise<string> {
  const claim = { claimed_at: databaseNow };
  const noted = await db
    .insertInto("trigger_logs")
    .values({ name, datasource: source.name, subject: subjectOf(source)!, connection, ...claim })
    .onConflict((conflict) => conflict.columns(["datasource", "subject"]).doUpdateSet(claim))
    .returning("name")
    .executeTakeFirstOrThrow();
  return noted.name;
}
