import { sql } from "kysely";
import { firstUserOid } from "../../connections/forbidden-reads.ts";
import type { SourceSession } from "../../connections/source-session.ts";
import { type Fragment, literal } from "../../table/column-sql.ts";
import type { CatalogTable } from "../../table/find-table.ts";
import { membership } from "../../table/given-publication.ts";

/** What the source's catalog says about a table now. Reading it takes no lock on the table, and scans none. */
export interface Inspection {
  /** Changes with every change of the table's definition or files, also one that was taken back. */
  structure: string;
  /** By publication, the row of pg_publication_rel that holds the table. A table that is added again gets a new one. */
  memberships: Record<string, string> | null;
  /** Where the user has made the publication, this stands for the table's stay in it. It is empty if there is none. */
  stay: string | null;
  /** Postgres's counts of the writes that the log does not show, for each coverage that lacks some. */
  writes: { inserts: string; none: string };
}

export type TableName = Pick<CatalogTable, "schema" | "name">;

/** In the order of `tables`, with a hole for each that is gone. */
export async function inspectTables(session: SourceSession, tables: TableName[]): Promise<(Inspection | undefined)[]> {
  const { publication } = session.connection;
  const { rows } = await session.query(sql<Inspection & { place: number }>`
    ${withParts(tables)}
    select place, ${structure} as structure,
           (select json_object_agg(pubname, member.oid::text) from pg_publication_rel as member
            join pg_publication on pg_publication.oid = prpubid where prrelid = root) as memberships,
           ${publication ? stayIn(publication) : sql`null`} as stay,
           json_build_object('inserts', concat_ws(' ', ${changed}, ${countingSince}),
                             'none', concat_ws(' ', ${changed}, ${added}, ${countingSince})) as writes
    from parts join pg_class as class using (oid) group by place, root`);
  const inspections: Inspection[] = [];
  for (const { place, ...inspection } of rows) inspections[place] = inspection;
  return inspections;
}

/**
 * Changes whenever the log may have lacked some of a table's changes. One that is not listed by name can be made unlogged
 * or leave its schema for a while, and a partition's TRUNCATE is not sent under the name of its table.
 */
function stayIn(publication: string): Fragment {
  return sql`coalesce((
    select concat_ws(' ', publication.oid, publication.xmin, member.oid, whole.oid,
      (select xmin from pg_depend where whole.oid is not null
         and (classid, objid, refclassid) = ('pg_class'::regclass, own.oid, 'pg_namespace'::regclass)),
      case when member.oid is null or pubviaroot and own.relkind = 'p' then sum(class.relfilenode::bigint) end)
    from ${membership(publication, sql`root`)}), '')`;
}

/** An expression for `Inspection.structure`. It is null if the table is gone. */
export function structureOf(table: TableName): Fragment {
  return sql`(${withParts([table])} select ${structure} from parts join pg_class as class using (oid))`;
}

/** Each table's `parts`: the table itself, which is their `root`, and all that inherit from it. */
export function withParts(tables: TableName[]): Fragment {
  const names = (member: keyof TableName): Fragment =>
    sql`array[${sql.join(tables.map((table) => literal(table[member])))}]::name[]`;
  return sql`
    with recursive parts as (
      select place::integer - 1 as place, pg_class.oid as root, pg_class.oid
      from unnest(${names("schema")}, ${names("name")}) with ordinality as given (schema, name, place)
      join pg_namespace on nspname = schema join pg_class on relnamespace = pg_namespace.oid and relname = name
      union select place, root, inhrelid from parts join pg_inherits on inhparent = oid)`;
}

/** If this changes for a part `class`, its rows may have changed in any way. */
export const storageOfPart = sql`row(
  class.oid, relkind, relpersistence, row_security_active(class.oid), has_table_privilege(class.oid, 'select'),
  (select oid from pg_constraint where conrelid = class.oid and contype = 'p'))::text`;

/**
 * For a column of pg_attribute, what its values' texts depend on besides its type: an enum's labels, and a composite's
 * attributes. Either may be the column's type, its element or its base.
 */
export const typeMembers = sql`case when atttypid >= ${sql.lit(firstUserOid)} then array(
  select text from pg_type as own, unnest(array[own.oid, own.typelem, own.typbasetype]) as inner_type,
  lateral (
    select oid || ' ' || enumlabel from pg_enum where enumtypid = inner_type
    union all
    select string_agg(member.xmin::text, ' ' order by member.attnum) from pg_type as composite
    join pg_attribute as member on member.attrelid = composite.typrelid where composite.oid = inner_type
  ) as members (text)
  where own.oid = atttypid and text is not null order by text) else '{}' end`;

const structure = sql`md5(string_agg(row(
  ${storageOfPart}, relfilenode, relreplident,
  array(select row(attnum, xmin, ${typeMembers}) from pg_attribute where attrelid = class.oid and attnum > 0 order by attnum),
  array(select adbin::text from pg_attrdef join pg_attribute on (attrelid, attnum) = (adrelid, adnum)
        where adrelid = class.oid and attgenerated <> '' order by adnum),
  array(select row(indkey, indisvalid, indimmediate, indisreplident, indisprimary)::text from pg_index
        where indrelid = class.oid and indisunique order by 1))::text, ' ' order by class.oid))`;

const changed = sql`sum(pg_stat_get_tuples_updated(oid) + pg_stat_get_tuples_deleted(oid))`;
const added = sql`sum(pg_stat_get_tuples_inserted(oid) + relfilenode::bigint)`;

/** The counts start again after a crash or a reset. Where nothing is counted, each half minute looks like a write. */
const countingSince = sql`
  pg_stat_get_bgwriter_stat_reset_time(),
  pg_stat_get_db_stat_reset_time((select oid from pg_database where datname = current_database())),
  case when bool_or(relkind = 'f') or not current_setting('track_counts')::boolean
    then floor(extract(epoch from now()) / 30) end`;
