import { sql } from "kysely";
import { inSession, type SourceConnection, type SourceSession } from "../connections/source-session.ts";

/** Which changes of a table the log can give. Comparisons find the others. */
export type Coverage = "all" | "inserts" | "none";
export type Publications = Record<Exclude<Coverage, "none">, string>;

/** Slots and publications of this prefix belong to ephemeral providers. */
export const temporaryPrefix = "odp_temp_";

/** The application's UPDATE and DELETE fail on a table without a replica identity, if a publication asks for them. */
export function publicationsOf(slot: string): Publications {
  return { all: slot, inserts: `${slot}_inserts` };
}

export async function hasPublications(session: SourceSession, slot: string): Promise<boolean> {
  const names = Object.values(publicationsOf(slot));
  return (await session.query(sql`select from pg_publication where pubname = any(${names})`)).rowCount === names.length;
}

/** They must be older than the slot, which looks them up as of each change. */
export async function createPublications(session: SourceSession, slot: string): Promise<void> {
  const { all, inserts } = publicationsOf(slot);
  const canSendGenerated = await session.row(
    sql`select where current_setting('server_version_num')::integer >= 180000`,
  );
  const generated = canSendGenerated ? sql`, publish_generated_columns = stored` : sql``;
  await session.query(
    sql`create publication ${sql.id(all)} with (publish = 'insert, update, delete, truncate' ${generated})`,
  );
  await session.query(sql`create publication ${sql.id(inserts)} with (publish = 'insert, truncate' ${generated})`);
}

/** Also drops those of ephemeral providers that were killed. A live one has a connection of its slot's name. */
export async function dropPublications(session: SourceSession, slot: string): Promise<void> {
  const { rows } = await session.query(sql<{ name: string }>`
    select pubname as name from pg_publication
    where pubname = any(${Object.values(publicationsOf(slot))})
       or starts_with(pubname, ${temporaryPrefix}) and pg_has_role(pubowner, 'usage')
          and not exists (select from pg_stat_activity where pubname in (application_name, application_name || '_inserts'))`);
  for (const { name } of rows) await session.query(sql`drop publication if exists ${sql.id(name)}`);
}

export interface PublishedTable {
  oid: number;
  schema: string;
  name: string;
  publication: string;
}

export async function publishedTables(session: SourceSession, slot: string): Promise<PublishedTable[]> {
  const { rows } = await session.query(sql<PublishedTable>`
    select prrelid as oid, nspname as schema, relname as name, pubname as publication
    from pg_publication join pg_publication_rel on prpubid = pg_publication.oid
    join pg_class on pg_class.oid = prrelid join pg_namespace on pg_namespace.oid = relnamespace
    where pubname = any(${Object.values(publicationsOf(slot))})`);
  return rows;
}

/** Its lock holds up no reader or writer. It waits just long enough for autovacuum to give way. */
export function alterPublication(
  connection: SourceConnection,
  action: "add" | "drop",
  { schema, name, publication }: PublishedTable,
  signal: AbortSignal,
): Promise<void> {
  return inSession(connection, "write", signal, async (session) => {
    await session.query(sql`set local lock_timeout = 1200`);
    await session.query(
      sql`alter publication ${sql.id(publication)} ${sql.raw(action)} table only ${sql.id(schema, name)}`,
    );
  });
}
