import { sql } from "kysely";
import { OdpError } from "../../core/model/errors.ts";
import type { Sql } from "../../store/db/database.ts";
import type { SourceSession } from "../connections/source-session.ts";
import { type Fragment, literal } from "./column-sql.ts";

// A publication that the user has made, so that the service needs to own nothing. Its catalog entries are read directly,
// since the view pg_publication_tables locks every table.

/** A connection has one slot, so all its log sources come through the publication that its replications name. */
export async function publicationOf(db: Sql, connection: string): Promise<string | undefined> {
  const { rows } = await sql<{ name: string }>`
    select settings ->> 'publication' as name from odp.replications
    where lower(settings ->> 'connection') = lower(${connection}) and settings ->> 'publication' is not null`.execute(
    db,
  );
  return rows[0]?.name;
}

/** What follows FROM, with a row if the publication holds the table: by its `member`, by its `whole` schema, or among all. */
export function membership(publication: string, oid: Fragment): Fragment {
  return sql`
    pg_class as own join pg_publication as publication on pubname = ${literal(publication)}
    left join pg_publication_rel as member on (prpubid, prrelid) = (publication.oid, own.oid)
    left join pg_publication_namespace as whole on (pnpubid, pnnspid) = (publication.oid, own.relnamespace)
    where own.oid = ${oid} and own.relpersistence = 'p' and (puballtables or member.oid is not null or whole.oid is not null)`;
}

interface Published {
  /** The publication's name as SQL. */
  name: string;
  lacks: string[];
  sendsGenerated: boolean;
}

/** Refuses a publication that is missing, or that would let changes pass unseen. */
export async function requireAllChanges(session: SourceSession): Promise<Published> {
  const published = await requirePublication(session);
  const { name, lacks } = published;
  if (lacks.length === 0) return published;
  throw new OdpError(
    "invalid-definition",
    `The publication ${name} does not publish ${new Intl.ListFormat("en", { type: "disjunction" }).format(lacks)}, so a copy would drift from its table. ` +
      `Run "ALTER PUBLICATION ${name} SET (publish = 'insert, update, delete, truncate');".`,
  );
}

export async function requirePublication(session: SourceSession): Promise<Published> {
  const { publication, name: connection } = session.connection;
  const { exists, ...published } = (await session.row(sql<Published & { exists: boolean }>`
    select quote_ident(given) as name, pubname is not null as exists,
           array(select action from unnest(array['inserts', 'updates', 'deletes', 'truncates'],
             array[pubinsert, pubupdate, pubdelete, pubtruncate]) as actions (action, is_on) where not is_on) as lacks,
           (to_jsonb(publication) ->> 'pubgencols' = 's') is true as "sendsGenerated"
    from cast(${publication} as text) as given left join pg_publication as publication on pubname = given`))!;
  if (exists) return published;
  throw new OdpError(
    "invalid-definition",
    `The connection ${connection} has no publication ${published.name}. Have the tables' owner run "CREATE PUBLICATION ${published.name} FOR TABLE …;".`,
  );
}

/**
 * Refuses a table whose rows the publication does not send in full. `parts` are the oids of the table and its partitions,
 * the table first. It tells whether the table's stored generated columns are sent.
 */
export async function requireAllRows(session: SourceSession, title: string, parts: number[]): Promise<boolean> {
  const publication = session.connection.publication!;
  const { name, sendsGenerated } = await requireAllChanges(session);
  const root = sql`${parts[0]}::oid`;
  const entries = sql`
    pg_publication_rel join pg_publication on pg_publication.oid = prpubid where pubname = ${publication} and prrelid = any(${parts})`;
  const found = (await session.row(sql<
    Record<"isHeld" | "isFiltered" | "listsPartition" | "hasList", boolean> & { table: string }
  >`
    select ${root}::regclass::text as table, exists (select from ${membership(publication, root)}) as "isHeld",
           exists (select from ${entries} and prqual is not null) as "isFiltered",
           exists (select from ${entries} and prattrs is not null and prrelid <> ${root}) as "listsPartition",
           exists (select from ${entries} and prattrs is not null) as "hasList"`))!;
  const refuse = (problem: string): never => {
    throw new OdpError("invalid-definition", `The publication ${name} ${problem}`);
  };
  if (!found.isHeld)
    refuse(`does not hold ${title} itself. Run "ALTER PUBLICATION ${name} ADD TABLE ${found.table};".`);
  if (found.isFiltered)
    refuse(`has a row filter on ${title}, which is not supported. Publish the table without WHERE, or exclude it.`);
  if (found.listsPartition) refuse(`has a column list on a partition of ${title}. Put the list on the table itself.`);
  return sendsGenerated || found.hasList;
}

/** The other way out, for a role that lacks the right to publish. `tables` follows FOR. */
export function withoutOwning(tables: string): string {
  return (
    `Or have a DBA run "CREATE PUBLICATION odp FOR ${tables};", and replicate with --publication odp, which needs only SELECT and REPLICATION. ` +
    "A table without a primary key then needs REPLICA IDENTITY FULL, or Postgres refuses its updates."
  );
}
