import { setTimeout } from "node:timers/promises";
import { type RawBuilder, sql } from "kysely";
import pg from "pg";
import type { Column } from "../../core/model/datasource.ts";
import { OdpError } from "../../core/model/errors.ts";
import type { TableSource } from "../../core/model/source-settings.ts";
import { untilAborted } from "../abortable.ts";
import { refuseOwnTables, refusePowerfulRole, refuseSystemCatalogs } from "../connections/forbidden-reads.ts";
import type { SourceConnections } from "../connections/source-connections.ts";
import { againIfIdle, isLockTimeout, type SourceConnection, SourceSession } from "../connections/source-session.ts";
import type { Binding } from "./column-sql.ts";
import { withRowIds } from "./row-ids.ts";
import { columnsFor, markEnums, type SourceColumn, sourceColumn } from "./source-column.ts";

export interface CatalogTable {
  oid: number;
  schema: string;
  name: string;
  /** As in pg_class. */
  relkind: string;
  /** The numbers of the columns that are NOT NULL. */
  notNull?: number[];
  /** The numbers of the primary key's columns. */
  primaryKey?: number[] | null;
}

/** A table, view or query, as the source describes it now. */
export interface Relation {
  /** For messages. */
  title: string;
  from: RawBuilder<unknown>;
  table: CatalogTable | undefined;
  columns: SourceColumn[];
  isUtf8: boolean;
}

/** Runs before every read, since tables, views and rights change behind the service's back. */
export async function describeRelation(session: SourceSession, spec: TableSource): Promise<Relation> {
  const table = await session.withoutLocks(async () => {
    if (spec.table !== undefined) return findTable(session, spec.table);
    await refusePowerfulRole(session);
  });
  // The line break ends a comment on the query's last line.
  const rows = table ? sql.id(table.schema, table.name) : sql.raw(`(${spec.query!.trimEnd().replace(/;$/, "")}\n)`);
  const from = spec.rowIds ? await withRowIds(session, rows) : rows;
  const { fields } = await session.query(sql`select * from ${from} as source limit 0`);
  if (!table || ["v", "m"].includes(table.relkind)) await refuseSystemCatalogs(session, spec.query);
  await refuseOwnTables(session);
  return {
    title: table ? `${table.schema}.${table.name}` : "The query",
    from,
    table,
    columns: await markEnums(
      session,
      fields.map((field, place) => sourceColumn(field, place, session.moneyDecimals)),
    ),
    isUtf8: session.isUtf8,
  };
}

/** The name is read as SQL would read it. Failing that, it is taken letter for letter. */
export async function findTable(session: SourceSession, name: string): Promise<CatalogTable> {
  const identifier = String.raw`(?:[\p{L}_][\p{L}\d_$]*|"(?:[^"]|"")+")`;
  const isSql = new RegExp(`^${identifier}(?:\\.${identifier})?$`, "u").test(name);
  const parts = /^([^.]+)\.(.+)$/s.exec(name)?.slice(1) ?? [name];
  const table = await session.row(sql<CatalogTable>`
    select class.oid, nspname as schema, relname as name, relkind,
           array(select attnum from pg_attribute where attrelid = class.oid and attnum > 0 and attnotnull) as "notNull",
           (select conkey from pg_constraint where conrelid = class.oid and contype = 'p') as "primaryKey"
    from pg_class as class join pg_namespace as namespace on namespace.oid = relnamespace
    where class.oid = coalesce(to_regclass(${isSql ? name : null}), to_regclass(${parts.map(pg.escapeIdentifier).join(".")}))
      and relkind in ('r', 'p', 'v', 'm', 'f')`);
  if (!table) {
    const detail = `The connection ${session.connection.name} has no table or view ${name}. Is it in another schema? Write schema.table.`;
    throw new OdpError("invalid-definition", detail);
  }
  // Statistics and activity views show values from every schema.
  if (table.schema.startsWith("pg_"))
    throw new OdpError("invalid-definition", `No source may read the system schema ${table.schema}.`);
  return table;
}

export function bind({ title, columns, isUtf8 }: Relation, column: Column): Binding & SourceColumn {
  const [own, other] = columnsFor(columns, column);
  if (!own) {
    const names = columns.slice(0, 50).map(({ name, fieldName }) => (column.column ? `"${name}"` : fieldName));
    const missing = `no column ${column.column ? `"${column.column}" ` : ""}for the field ${column.name}`;
    throw new OdpError("invalid-definition", `${title} has ${missing}. It offers: ${names.join(", ")}.`);
  }
  if (other) {
    const remedy = own.name === other.name ? "Rename one in the query" : 'Name one as the field\'s "column"';
    const detail = `${title} has two columns for the field ${column.name}: "${own.name}" and "${other.name}". ${remedy}.`;
    throw new OdpError("invalid-definition", detail);
  }
  return { ...own, column, value: sql.id("source", own.name), isUtf8 };
}

const attemptMilliseconds = 100;
const longestPauseMilliseconds = 2000;
const waitMinutes = 10;

interface OpenRelation {
  session: SourceSession;
  relation: Relation;
}

/**
 * Starts a read-only transaction, and describes the table in it. The caller closes the session.
 * It waits for a locked table by trying again, so that the connection serves other tables meanwhile.
 */
export async function openRelation(
  connection: SourceConnection,
  spec: TableSource,
  signal: AbortSignal,
  isBrief = false,
): Promise<OpenRelation> {
  const deadline = performance.now() + waitMinutes * 60_000;
  for (let pause = attemptMilliseconds; performance.now() < deadline; pause *= 2) {
    const session = await SourceSession.open(connection, "read", signal);
    try {
      if (isBrief) await session.limitIdleTime();
      await session.limitLockWaits(attemptMilliseconds);
      const relation = await describeRelation(session, spec);
      await session.limitLockWaits();
      return { session, relation };
    } catch (error) {
      await session.close();
      if (!isLockTimeout(error)) throw error;
    }
    await untilAborted(setTimeout(Math.min(pause, longestPauseMilliseconds)), signal);
  }
  throw new OdpError(
    "extraction-failed",
    `${spec.table ?? "A table of the query"} stayed locked for ${waitMinutes} minutes on the connection ${connection.name}.`,
  );
}

/** For a look at the relation that reads no rows. `work` may be called again. */
export function withRelation<Result>(
  connection: SourceConnection,
  spec: TableSource,
  signal: AbortSignal,
  work: (session: SourceSession, relation: Relation) => Promise<Result>,
): Promise<Result> {
  return againIfIdle(async () => {
    const { session, relation } = await openRelation(connection, spec, signal, true);
    return work(session, relation).finally(() => session.close());
  });
}

/** The connection of a table source, with its choice about row-level security. */
export async function connectionOf(connections: SourceConnections, spec: TableSource): Promise<SourceConnection> {
  return { ...(await connections.get(spec.connection)), rowSecurity: spec.rowSecurity };
}
