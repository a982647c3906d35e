import { type RawBuilder, sql } from "kysely";
import { firstUserOid, ownSchema } from "../connections/forbidden-reads.ts";
import type { SourceSession } from "../connections/source-session.ts";
import { membership, requirePublication } from "./given-publication.ts";

export interface SourceTable {
  oid: number;
  schema: string;
  name: string;
  /** With its schema, and quoted where SQL needs that. */
  sqlName: string;
  /** Its columns in their order. Empty if it has none. */
  primaryKey: string[];
}

/**
 * The users' tables. A partition counts as part of its table. Those of the system, of extensions and of this product are left out,
 * and so are those that the connection's publication does not hold even in part.
 */
export async function listTables(session: SourceSession): Promise<SourceTable[]> {
  const { publication } = session.connection;
  if (publication) await requirePublication(session);
  const isPublished = publication
    ? sql`exists (select from ${membership(publication, sql`class.oid`)}) or class.oid in (
        select pg_partition_root(prrelid) from pg_publication_rel join pg_publication on pg_publication.oid = prpubid where pubname = ${publication})`
    : sql`true`;
  const { rows } = await session.query(sql<SourceTable>`
    select class.oid, nspname as schema, relname as name, format('%I.%I', nspname, relname) as "sqlName",
           array(select attname::text from pg_constraint join pg_attribute on attrelid = conrelid and attnum = any(conkey)
                 where conrelid = class.oid and contype = 'p' order by array_position(conkey, attnum)) as "primaryKey"
    from pg_class as class join pg_namespace as namespace on namespace.oid = relnamespace
    where relkind in ('r', 'p') and not relispartition and nspname !~ '^(pg_|information_schema$)'
      and relnamespace is distinct from ${ownSchema} and relname !~ '^odp_((log|mark|stage)_[0-9a-f]{16}|load_(targets|requests|errors))$'
      and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = class.oid and deptype = 'e')
      and (${isPublished})
    order by 1, 2`);
  return rows;
}

/** The tables and views that this transaction has read, whatever views or queries lie between. */
export const lockedRelations = sql`
  select oid from pg_class where relkind in ('r', 'p', 'v', 'm', 'f')
    and oid = any(array(select relation from pg_locks where pid = pg_backend_pid() and relation >= ${sql.lit(firstUserOid)}))`;

/**
 * An expression that changes with whatever alters the rows of some relations without being an insert, update or delete:
 * TRUNCATE, a rewrite, or a change of a column, a type, a view or a policy. Catalog rows count by the transaction that
 * wrote them, so a change shows even after it was taken back.
 */
export function fingerprintOf(oids: RawBuilder<unknown>): RawBuilder<string> {
  return sql`(
    with given as materialized (select array(${oids}) as oids),
    columns as (select attrelid, attnum, atttypid, xmin as written from pg_attribute where attrelid = any((select oids from given)::oid[]) and attnum > 0)
    select md5(row(
      array(select row(oid, relfilenode, relrowsecurity) from pg_class where oid = any(oids) order by oid),
      array(select row(attnum, written) from columns order by attrelid, attnum),
      array(select xmin from pg_rewrite where ev_class = any(oids) order by oid),
      array(select xmin from pg_policy where polrelid = any(oids) order by oid),
      case when exists (select from columns where atttypid >= ${sql.lit(firstUserOid)}) then row(
        array(select xmin from pg_enum order by oid),
        array(select attribute.xmin from pg_class as class join pg_attribute as attribute on attrelid = class.oid
              where relkind = 'c' order by attrelid, attnum)) end
    )::text) from given)`;
}
