import { randomBytes } from "node:crypto";
import type { Sql } from "../../db/database.ts";
import type { DataSource } from "../../model/datasource.ts";
import type { TableSource } from "../../model/extractor-sources.ts";
import { inSession } from "../connections/source-session.ts";
import type { TearDownScope } from "../source-kind.ts";
import type { Sources } from "../sources.ts";
import { dropTriggerLog } from "./trigger-log.ts";

/** What a log was made for. A definition with another subject needs another log. */
function subjectOf({ definition: { source }, keyColumns }: DataSource): string | undefined {
  if (source.kind !== "table" || source.delta?.method !== "trigger") return undefined;
  return JSON.stringify([source.connection, source.table, ...keyColumns.map(({ name }) => name).sort()]);
}

/** A log is noted before it is installed, so none is ever forgotten. Its name is random, as other services may capture the same table. */
export async function triggerLogName(db: Sql, source: DataSource, { connection }: TableSource): Promise<string> {
  const subject = subjectOf(source)!;
  for (;;) {
    const known = await db
      .selectFrom("trigger_logs")
      .select("name")
      .where("datasource", "=", source.name)
      .where("subject", "=", subject)
      .executeTakeFirst();
    if (known) return known.name;
    const name = `odp_log_${randomBytes(8).toString("hex")}`;
    await db
      .insertInto("trigger_logs")
      .values({ name, datasource: source.name, subject, connection })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

/** Removes the logs that no definition uses. One whose source does not answer stays noted, for the next time. */
export async function dropUnusedTriggerLogs(
  { db, catalog, background, log, connections }: Sources,
  { name: only }: TearDownScope,
): Promise<void> {
  const noted = await db.sql.selectFrom("trigger_logs").selectAll().execute();
  const logs = noted.filter(({ datasource }) => only === undefined || datasource === only.toUpperCase());
  for (const { name, datasource, subject, connection } of logs) {
    const source = await catalog.find(datasource);
    if (source && subjectOf(source) === subject) continue;
    try {
      await inSession(await connections.get(connection), "write", background.signal, (session) =>
        dropTriggerLog(session, name),
      );
    } catch (error) {
      log.warn({ connection, table: name, cause: (error as Error).message }, "a trigger log could not be removed yet");
      continue;
    }
    await db.sql.deleteFrom("trigger_logs").where("name", "=", name).execute();
  }
}
