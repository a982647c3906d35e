import { sql } from "kysely";
import type { DataSource } from "../../../core/model/datasource.ts";
import { sameJson } from "../../../core/model/definition.ts";
import { hasCode, OdpError } from "../../../core/model/errors.ts";
import type { ReplicationSettings } from "../../../core/model/source-settings.ts";
import { inSession } from "../../../sources/connections/source-session.ts";
import { checkConnection, settleCapture } from "../../../sources/log/log-method.ts";
import { followRename, matchesTable, tableId } from "../../../sources/table/replicated-tables.ts";
import { listTables, type SourceTable } from "../../../sources/table/source-catalog.ts";
import { whileRepeating } from "../../../store/db/background-work.ts";
import { describeFailure } from "../../../store/db/database-errors.ts";
import { beatMilliseconds, databaseNow } from "../../../store/db/lease.ts";
import type { Provider } from "../provider.ts";
import {
  defaultPrefix,
  defineMember,
  refuseIfSubscribed,
  removeMember,
  reserveName,
  withSubscriptions,
} from "./members.ts";
import {
  findReplication,
  getReplication,
  type MemberRow,
  membersOf,
  type ReplicationRow,
  updateMember,
} from "./replication-store.ts";

type GivenSettings = Pick<ReplicationSettings, "connection"> & Partial<ReplicationSettings>;

/** Returns once every table has its DataSource or has failed, and tells whether the replication is new. */
export async function putReplication(
  provider: Provider,
  givenName: string,
  given: GivenSettings,
  force: boolean,
): Promise<boolean> {
  const { db, sources, background } = provider;
  const name = givenName.toLowerCase();
  const connection = await sources.connections.get(given.connection);
  const previous = await findReplication(db.sql, name);
  const settings: ReplicationSettings = {
    connection: connection.name,
    tables: given.tables ?? ["*"],
    exclude: given.exclude ?? [],
    prefix: given.prefix?.toUpperCase() ?? defaultPrefix(name),
    method: given.method ?? "log",
  };
  if (previous) refuseOtherConnection(previous, settings);
  if (previous && !previous.deleting && sameJson(previous.settings, settings)) {
    await refreshReplication(provider, name);
    return false;
  }
  // A source that is down or not set up is refused before anything is stored.
  if (settings.method === "log") await checkConnection(sources, connection.name);
  else await inSession(connection, "read", background.signal, listTables);
  const leaving = (await membersOf(db.sql, name)).filter((member) => !matchesTable(settings, member));
  if (!force) await refuseIfSubscribed(db.sql, leaving);

  const values = { settings: JSON.stringify(settings), checked_at: databaseNow, error: null };
  const replication = await db.sql
    .insertInto("replications")
    .values({ name, ...values })
    .onConflict((conflict) => conflict.column("name").doUpdateSet(values).where("replications.deleting", "=", false))
    .returningAll()
    .executeTakeFirst();
  if (!replication) throw new OdpError("wrong-status", `The replication ${name} is being deleted. Try again shortly.`);
  await postponingChecks(provider, name, async () => {
    for (const member of leaving) await removeMember(provider, member, force);
    await followTables(provider, replication);
  });
  await settleCapture(sources, connection.name);
  return !previous;
}

/** Looks at the source's tables now. A follower must get through while the source is down, so only the replication shows that. */
export async function refreshReplication(provider: Provider, name: string): Promise<void> {
  const replication = await getReplication(provider.db.sql, name);
  if (replication.deleting || !provider.sources.connections.has(replication.settings.connection)) return;
  await followTables(provider, replication).catch(
    (error) => hasCode(error, "extraction-failed") || Promise.reject(error),
  );
}

export async function deleteReplication(provider: Provider, name: string, force: boolean): Promise<void> {
  const { db, sources } = provider;
  const replication = await getReplication(db.sql, name);
  if (!force) await refuseIfSubscribed(db.sql, await membersOf(db.sql, replication.name));
  await db.sql
    .updateTable("replications")
    .set({ deleting: true, checked_at: databaseNow })
    .where("name", "=", replication.name)
    .execute();
  await postponingChecks(provider, replication.name, () => finishDeletion(provider, replication));
  await settleCapture(sources, replication.settings.connection);
}

function refuseOtherConnection({ name, settings }: ReplicationRow, { connection }: ReplicationSettings): void {
  if (settings.connection.toLowerCase() === connection.toLowerCase()) return;
  throw new OdpError(
    "incompatible-change",
    `The replication ${name} reads the connection ${settings.connection}. Delete it first, or choose another name.`,
  );
}

/** Postpones the periodic check of the tables while `work` runs, since that would do the same work again. */
function postponingChecks(
  { db, log }: Pick<Provider, "db" | "log">,
  name: string,
  work: () => Promise<void>,
): Promise<void> {
  const postpone = db.sql.updateTable("replications").set({ checked_at: databaseNow }).where("name", "=", name);
  return whileRepeating(beatMilliseconds, log, "postponing a replication's check", () => postpone.execute(), work);
}

const checkSeconds = 5;

/** One instance at a time looks for new and dropped tables, and finishes a deletion that was cut short. */
export function startReplications(provider: Provider): void {
  const { db, background, sources, log } = provider;
  background.every(1000, "replications", async () => {
    const isDue = sql<boolean>`checked_at < ${databaseNow} - make_interval(secs => ${checkSeconds})`;
    for (const { name, settings } of await db.sql.selectFrom("replications").selectAll().where(isDue).execute()) {
      if (!sources.connections.has(settings.connection)) continue;
      void background.start(`replication ${name}`, async () => {
        const own = db.sql.updateTable("replications").where("name", "=", name);
        const replication = await own.set({ checked_at: databaseNow }).where(isDue).returningAll().executeTakeFirst();
        if (!replication) return;
        const error = await (replication.deleting ? finishDeletion : followTables)(provider, replication).then(
          () => null,
          (cause) => describeFailure(log, cause).detail,
        );
        if (error !== replication.error && !background.signal.aborted) await own.set({ error }).execute();
      });
    }
  });
}

/** Gives each matching table a DataSource. Every step can be repeated, so two instances may do this at once. */
async function followTables(provider: Provider, replication: ReplicationRow): Promise<void> {
  const { db, catalog, sources, background, log } = provider;
  const { name, settings } = replication;
  // They are read before the tables, or one that has just followed a rename would seem to be gone.
  const members = new Map((await membersOf(db.sql, name)).map((member) => [tableId(member), member]));
  const defined = new Map((await catalog.list()).map((source) => [source.name, source]));
  const connection = await sources.connections.get(settings.connection);
  const listed = await inSession(connection, "read", background.signal, listTables);
  if (await followRenames(provider, [...members.values()], defined, listed)) return followTables(provider, replication);

  for (const table of listed.filter((table) => matchesTable(settings, table))) {
    const member = members.get(tableId(table)) ?? (await reserveName(db.sql, replication, table));
    if (!member) return;
    members.delete(tableId(table));
    const error = await defineMember(provider, settings, member, table, defined.get(member.datasource)).then(
      () => null,
      (cause) => describeFailure(log, cause).detail,
    );
    background.signal.throwIfAborted();
    await updateMember(db.sql, member, { primary_key: table.primaryKey, table_oid: table.oid, dropped: false, error });
  }
  // A table may come back, as when a migration replaces it, and its subscribers then go on.
  const subscribed = await withSubscriptions(db.sql, [...members.values()]);
  for (const member of members.values()) {
    if (subscribed.includes(member.datasource)) await updateMember(db.sql, member, { dropped: true, error: null });
    else await removeMember(provider, member, false);
  }
}

/** Tells whether any of the members has got a new name, here or from its capture. */
async function followRenames(
  { sources, catalog }: Provider,
  members: MemberRow[],
  defined: Map<string, DataSource>,
  listed: SourceTable[],
): Promise<boolean> {
  const names = new Set(listed.map(tableId));
  let isOutdated = false;
  for (const member of members.filter((member) => !names.has(tableId(member)) && defined.has(member.datasource))) {
    const current = await catalog.withCurrent(
      member.datasource,
      async (source) => (await followRename(sources, source, async () => listed)) ?? source,
    );
    isOutdated ||= current.version !== defined.get(member.datasource)!.version;
  }
  return isOutdated;
}

async function finishDeletion(provider: Provider, { name }: ReplicationRow): Promise<void> {
  for (const member of await membersOf(provider.db.sql, name)) await removeMember(provider, member, true);
  await provider.db.sql.deleteFrom("replications").where("name", "=", name).where("deleting", "=", true).execute();
}
