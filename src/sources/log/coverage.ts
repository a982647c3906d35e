import { sql } from "kysely";
import type { SourceSession } from "../connections/source-session.ts";
import type { CatalogTable } from "../table/relation.ts";
import type { TableColumn } from "./describe-table.ts";
import type { Coverage } from "./publications.ts";

interface Part {
  /** The log has its rows, and no others than a query gives. */
  isLogged: boolean;
  /** The columns whose old values the log gives. Null if it has no replica identity. */
  identity: string[] | null;
  /** Postgres fails the application's updates if a virtual column is part of a published identity. */
  hasVirtualIdentity: boolean;
  /** The keys that Postgres enforces. A deferrable one may repeat in the middle of a transaction. */
  uniqueKeys: { columns: string[]; immediate: boolean }[];
}

/** Which changes of a table can be taken from the log, without any risk to its writers. Without `key`, rows are told apart by all their values. */
export async function coverageOf(
  session: SourceSession,
  table: CatalogTable,
  columns: TableColumn[],
  key: string[] | undefined,
): Promise<Coverage> {
  const parts = await describeParts(session, table);
  if (!parts.every(({ isLogged }) => isLogged)) return "none";
  const sent = columns.filter(({ generation }) => !generation).map(({ name }) => name);
  const needed = key ?? sent;
  const enforced = parts[0]!.uniqueKeys.filter((unique) => unique.columns.every((name) => key?.includes(name)));
  if (key && enforced.length === 0) return "none";
  const isIdentified = ({ identity, hasVirtualIdentity }: Part): boolean =>
    identity !== null && !hasVirtualIdentity && needed.every((name) => identity.includes(name) && sent.includes(name));
  return parts.every(isIdentified) && (!key || enforced.some(({ immediate }) => immediate)) ? "all" : "inserts";
}

/** The table first, then its partitions. A partitioned table stands for those to come, whose identity will be its primary key. */
async function describeParts(session: SourceSession, { oid }: CatalogTable): Promise<Part[]> {
  const { rows } = await session.query(sql<Part>`
    with recursive parts as (select ${oid}::oid as oid union select inhrelid from parts join pg_inherits on inhparent = oid),
    keys as (
      select indrelid, indimmediate, indisprimary, indisreplident, array_agg(attname::text) as columns
      from pg_index join parts on oid = indrelid join pg_attribute on attrelid = indrelid and attnum = any(indkey[0:indnkeyatts - 1])
      where indisunique and indisvalid and indpred is null and indexprs is null
      group by indexrelid, indrelid, indimmediate, indisprimary, indisreplident having bool_and(attnotnull))
    select relkind in ('r', 'p') and relpersistence = 'p' and (oid = ${oid} or relispartition) as "isLogged",
           identity,
           exists (select from pg_attribute where attrelid = oid and attgenerated = 'v' and attname = any(identity)) as "hasVirtualIdentity",
           array(select json_build_object('columns', columns, 'immediate', indimmediate) from keys where indrelid = oid) as "uniqueKeys"
    from parts join pg_class using (oid),
    lateral (select case when relkind = 'p' then 'd' else relreplident end as kind) as setting,
    lateral (
      select case when kind = 'f' then array(select attname::text from pg_attribute where attrelid = oid and attnum > 0 and not attisdropped)
        else (select columns from keys where indrelid = oid and indimmediate and (kind = 'd' and indisprimary or kind = 'i' and indisreplident))
      end as identity) as replica
    order by oid <> ${oid}`);
  return rows;
}
