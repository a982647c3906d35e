import { sql } from "kysely";
import pg from "pg";
import type { DataSource } from "../../../core/model/datasource.ts";
import { OdpError } from "../../../core/model/errors.ts";
import { hasRowIds, type TableSource } from "../../../core/model/source-settings.ts";
import { typeOf } from "../../../core/types/registry.ts";
import { ownSchema, ownSchemaRefusal } from "../../connections/forbidden-reads.ts";
import { againIfIdle, inSession, type SourceConnection, type SourceSession } from "../../connections/source-session.ts";
import type { Binding } from "../../table/column-sql.ts";
import { readExclusion } from "../../table/excluded-columns.ts";
import { type CatalogTable, findTable } from "../../table/find-table.ts";
import { requireAllRows, withoutOwning } from "../../table/given-publication.ts";
import { bind, type Relation } from "../../table/relation.ts";
import { rowIdField } from "../../table/row-ids.ts";
import { included, markEnums, sourceColumn } from "../../table/source-column.ts";
import { currentSnapshot, type Lsn, parseLsn, parseVisibility, type Visibility } from "../source-transactions.ts";
import {
  type Inspection,
  inspectTables,
  storageOfPart,
  type TableName,
  typeMembers,
  withParts,
} from "./inspect-tables.ts";
import type { ColumnShape } from "./table-shape.ts";

/** Which changes of a table the log can give. Comparisons find the others. */
export type Coverage = "all" | "inserts" | "none";

export interface TableColumn extends ColumnShape {
  /** Its type and collation as SQL. */
  cast: string;
  collate: string;
  /** The type that a domain stands for, or else its own, with its modifier and its bare name. */
  base: { type: number; modifier: number; name: string };
  /** The log has its values. */
  isSent: boolean;
  /** Only for a generated column that has a field and that the log lacks: a virtual one, or a stored one that is not published. */
  generation: { expression: string; inputs: number[] } | null;
}

/** The table itself, or one that inherits from it. */
export interface Part extends TableName {
  oid: number;
  /** As in pg_class. */
  relkind: string;
  storage: string;
  file: number;
  lastNumber: number;
  /** The log has its rows, and no others than a query gives. */
  isLogged: boolean;
  /** The columns whose old values the log gives. Null if it has no replica identity. */
  identity: string[] | null;
  /** Postgres fails the application's updates if a virtual column is part of a published identity. */
  hasVirtualIdentity: boolean;
  /** The keys that Postgres enforces. A deferrable one may repeat in the middle of a transaction. */
  uniqueKeys: { columns: string[]; immediate: boolean; isInPlainOrder: boolean }[];
}

/** A table's entry in the catalog, as one snapshot shows it. */
export interface CatalogEntry {
  table: CatalogTable;
  relation: Relation;
  columns: TableColumn[];
  /** The table first. */
  parts: Part[];
  inspection: Inspection;
  shows: Visibility;
  /** The end of the log when it was read. */
  position: Lsn;
  /** What to run if the role may not publish the table. */
  foreignOwner: string | undefined;
}

/** The same, matched with a DataSource. */
export interface TableDescription extends CatalogEntry {
  coverage: Coverage;
  /** The columns of a unique index within the DataSource's key. Empty unless the log gives all changes by that key. */
  index: (TableColumn & { slot: number })[];
  /** The index gives the rows in order, and finds each from its stored key. Otherwise it is read under one snapshot. */
  readsInChunks: boolean;
}

/** Reads the catalog in one snapshot, and takes no lock on the table. `more` may read on in that snapshot. */
export function readCatalog<More>(
  connection: SourceConnection,
  source: DataSource,
  signal: AbortSignal,
  more: (session: SourceSession, entry: CatalogEntry) => Promise<More>,
): Promise<[CatalogEntry, More]> {
  return againIfIdle(() =>
    inSession(connection, "snapshot", signal, async (session) => {
      await session.limitIdleTime();
      await session.limitLockWaits(100);
      const entry = await readEntry(session, source.definition.source as TableSource);
      return [entry, await more(session, entry)];
    }),
  );
}

interface Standing {
  snapshot: string;
  lsn: string;
  isOwn: boolean;
  sqlName: string;
  /** What lets the role act as the table's owner, unless it may already. */
  grant: string | null;
}

async function readEntry(session: SourceSession, spec: TableSource): Promise<CatalogEntry> {
  const table = await findTable(session, spec.table!);
  const title = `${table.schema}.${table.name}`;
  if (table.relkind !== "r" && table.relkind !== "p") throw notATable(title);
  const { snapshot, lsn, isOwn, sqlName, grant } = (await session.row(sql<Standing>`
    select ${currentSnapshot} as snapshot, pg_current_wal_insert_lsn() as lsn, relnamespace = ${ownSchema} as "isOwn",
           oid::regclass::text as "sqlName",
           case when not pg_has_role(relowner, 'usage') then format('GRANT %s TO %I;', relowner::regrole, current_user) end as grant
    from pg_class where oid = ${table.oid}`))!;
  if (isOwn) throw ownSchemaRefusal();
  const parts = await readParts(session, table);
  const { publication } = session.connection;
  const oids = parts.map(({ oid }) => oid);
  const mayPublishGenerated = !publication || (await requireAllRows(session, title, oids));
  const exclusion = await readExclusion(session, spec, table);
  const columns = (await readColumns(session, table, parts, mayPublishGenerated)).map((column, place) => {
    const { isExcluded = false, isPublished = true } = exclusion?.columns[place] ?? {};
    const isSent = isPublished && !column.generation;
    // A default and the labels of an enum are values too.
    return { ...column, isSent, ...(isExcluded && { isExcluded, generation: null, missing: null, members: [] }) };
  });
  const fields = columns.map(({ name, number, base }) => fieldOf(name, table.oid, number, base));
  if (spec.rowIds) fields.push(fieldOf(rowIdField.name, 0, 0, { type: pg.types.builtins.TEXT, modifier: -1 }));
  const described = fields.map((field, place) => ({
    ...sourceColumn(field, place, session.moneyDecimals),
    isExcluded: columns[place]?.isExcluded,
  }));
  const relation = {
    title,
    table,
    from: sql.id(table.schema, table.name),
    columns: await markEnums(session, described),
    excluded: exclusion?.excluded ?? [],
    isUtf8: session.isUtf8,
  };
  const [inspection] = await inspectTables(session, [table]);
  const moment = { shows: parseVisibility(snapshot), position: parseLsn(lsn) };
  const foreignOwner = grant && !publication ? `Run "${grant}". ${withoutOwning(`TABLE ${sqlName}`)}` : undefined;
  return { table, relation, columns, parts, inspection: inspection!, ...moment, foreignOwner };
}

export function notATable(title: string): OdpError {
  return new OdpError("invalid-definition", `${title} is not a table, so it has no log. Use "compare" or "field".`);
}

/** What the server would say of the column in a query's result. Asking it that way would lock the table. */
function fieldOf(
  name: string,
  tableID: number,
  columnID: number,
  { type, modifier }: { type: number; modifier: number },
): pg.FieldDef {
  return { name, tableID, columnID, dataTypeID: type, dataTypeModifier: modifier, dataTypeSize: -1, format: "text" };
}

async function readColumns(
  session: SourceSession,
  { oid }: CatalogTable,
  parts: Part[],
  mayPublishGenerated: boolean,
): Promise<TableColumn[]> {
  const leaves = parts.filter(({ relkind }) => relkind !== "p").map((part) => part.oid);
  const { rows } = await session.query(sql<TableColumn>`
    select attnum as number, attname as name, atttypid as type, atttypmod as modifier, own.xmin::text as written,
           format_type(atttypid, atttypmod) as cast, coalesce('collate ' || nullif(attcollation, 0)::regcollation, '') as collate,
           md5(row(attcollation, case when attgenerated <> '' then adbin::text end)::text) as derivation,
           ${typeMembers} as members,
           (with recursive bases (type, modifier, depth) as (
              select atttypid, atttypmod, 0
              union all select typbasetype, typtypmod, depth + 1 from bases join pg_type on pg_type.oid = type and typtype = 'd')
            select json_build_object('type', type::bigint, 'modifier', modifier, 'name', format_type(type, -1))
            from bases order by depth desc limit 1) as base,
           (select json_agg(distinct case when leaf.atthasmissing then array_to_string(leaf.attmissingval, '') end)
            from pg_attribute as leaf where leaf.attrelid = any(${leaves}) and leaf.attname = own.attname) as missing,
           case when attgenerated = 'v' or attgenerated = 's' and not (${mayPublishGenerated} and current_setting('server_version_num')::integer >= 180000)
             then json_build_object(
               'expression', pg_get_expr(adbin, adrelid),
               'inputs', array(select distinct number[1]::integer from regexp_matches(adbin, ':varattno (-?[0-9]+)', 'g') as number))
           end as generation
    from pg_attribute as own left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
    where attrelid = ${oid} and attnum > 0 and not attisdropped order by attnum`);
  return rows;
}

/** A partitioned table stands for the partitions to come, whose identity will be its primary key. */
async function readParts(session: SourceSession, table: CatalogTable): Promise<Part[]> {
  const { rows } = await session.query(sql<Part>`
    ${withParts([table])},
    keys as (
      select indrelid, indimmediate, indisprimary, indisreplident, columns, plain
      from pg_index, lateral (
        select array_agg(attname::text order by at) as columns, bool_and(attnotnull) as required,
               bool_and(indoption[at] = 0 and indcollation[at] = attcollation
                 and (select opcdefault and pg_opclass_is_visible(oid) from pg_opclass where oid = indclass[at])) as plain
        from generate_subscripts(indclass, 1) as at join pg_attribute on attrelid = indrelid and attnum = indkey[at]) as key
      where indrelid = any(array(select oid from parts)) and indisunique and indisvalid and indpred is null and indexprs is null and required)
    select oid, (select nspname from pg_namespace where oid = relnamespace) as schema, relname as name, relkind,
           ${storageOfPart} as storage, relfilenode as file, relnatts as "lastNumber",
           relkind in ('r', 'p') and relpersistence = 'p' and (oid = root or relispartition) as "isLogged", identity,
           exists (select from pg_attribute where attrelid = oid and attgenerated = 'v' and attname = any(identity)) as "hasVirtualIdentity",
           array(select json_build_object('columns', columns, 'immediate', indimmediate, 'isInPlainOrder', plain)
                 from keys where indrelid = oid order by indisprimary desc, plain desc, columns) as "uniqueKeys"
    from parts join pg_class as class using (oid),
    lateral (select case when relkind = 'p' then 'd' else relreplident end as kind) as setting,
    lateral (
      select case when kind = 'f' then array(select attname::text from pg_attribute where attrelid = oid and attnum > 0 and not attisdropped)
        else (select columns from keys where indrelid = oid and indimmediate and (kind = 'd' and indisprimary or kind = 'i' and indisreplident))
      end as identity) as replica
    order by oid <> root, oid`);
  return rows;
}

/** Refuses a table that cannot be captured. */
export function describeTable(source: DataSource, entry: CatalogEntry): TableDescription {
  const { relation, columns, parts, foreignOwner } = entry;
  const keys = hasRowIds(source.definition) ? undefined : source.keyColumns.map((column) => bind(relation, column));
  const keyNames = keys?.map(({ name }) => name);
  const enforced = parts[0]!.uniqueKeys.filter((unique) => unique.columns.every((name) => keyNames?.includes(name)));
  const coverage = coverageOf(entry, keyNames, enforced);
  if (coverage !== "none" && foreignOwner) {
    const detail = `Only the owner of ${relation.title} may publish its changes. ${foreignOwner}`;
    throw new OdpError("invalid-definition", detail);
  }
  const unique = coverage === "all" ? enforced.find(({ immediate }) => immediate) : undefined;
  const bindings = unique?.columns.map((name) => keys!.find((key) => key.name === name)!) ?? [];
  const index = bindings.map(({ name, column }) => ({
    ...columns.find((own) => own.name === name)!,
    slot: column.slot,
  }));
  return { ...entry, coverage, index, readsInChunks: unique?.isInPlainOrder === true && bindings.every(isReversible) };
}

/** Which changes of a table can be taken from the log, without any risk to its writers. Without `key`, rows are told apart by all their values. */
function coverageOf(
  { parts, columns }: CatalogEntry,
  key: string[] | undefined,
  enforced: Part["uniqueKeys"],
): Coverage {
  if (!parts.every(({ isLogged }) => isLogged) || (key && enforced.length === 0)) return "none";
  const sent = included(columns)
    .filter(({ isSent }) => isSent)
    .map(({ name }) => name);
  const isIdentified = ({ identity, hasVirtualIdentity }: Part): boolean =>
    identity !== null &&
    !hasVirtualIdentity &&
    (key ?? sent).every((name) => identity.includes(name) && sent.includes(name));
  return parts.every(isIdentified) && (!key || enforced.some(({ immediate }) => immediate)) ? "all" : "inserts";
}

/** Whether the field's value finds its row again. A field that trims or pads does not, and money depends on the locale. */
function isReversible(binding: Binding): boolean {
  const { exact } = typeOf(binding.column).postgres.reading(binding.column, binding);
  return exact === true && !binding.family.startsWith("money");
}
