import { setTimeout } from "node:timers/promises";
import { type RawBuilder, sql } from "kysely";
import type { Column } from "../../core/model/datasource.ts";
import { OdpError } from "../../core/model/errors.ts";
import type { ExcludedColumn, TableSource } from "../../core/model/source-settings.ts";
import { untilAborted } from "../abortable.ts";
import { refuseOwnTables, refusePowerfulRole, refuseSystemCatalogs } from "../connections/forbidden-reads.ts";
import { againIfIdle, isLockTimeout, type SourceConnection, SourceSession } from "../connections/source-session.ts";
import type { Sources } from "../sources.ts";
import type { Binding } from "./column-sql.ts";
import { readExclusion } from "./excluded-columns.ts";
import { type CatalogTable, findTable } from "./find-table.ts";
import { publicationOf } from "./given-publication.ts";
import { withRowIds } from "./row-ids.ts";
import { columnsFor, included, markEnums, type SourceColumn, sourceColumn } from "./source-column.ts";

/** A table, view or query, as the source describes it now. */
export interface Relation {
  /** For messages. */
  title: string;
  from: RawBuilder<unknown>;
  table: CatalogTable | undefined;
  columns: SourceColumn[];
  excluded: ExcludedColumn[];
  isUtf8: boolean;
}

/** Runs before every read, since tables, views and rights change behind the service's back. */
export async function describeRelation(session: SourceSession, spec: TableSource): Promise<Relation> {
  const table = await session.withoutLocks(async () => {
    if (spec.table !== undefined) return findTable(session, spec.table);
    await refusePowerfulRole(session);
  });
  // The line break ends a comment on the query's last line.
  const whole = table ? sql.id(table.schema, table.name) : sql.raw(`(${spec.query!.trimEnd().replace(/;$/, "")}\n)`);
  const { columns = [], excluded = [] } = (table && (await readExclusion(session, spec, table))) ?? {};
  // The role may have no right to read the others.
  const names = included(columns).map(({ name }) => sql.id(name));
  const rows = excluded.length > 0 ? sql`(select ${sql.join(names)} from ${whole})` : whole;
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
    excluded,
    isUtf8: session.isUtf8,
  };
}

export function bind({ title, columns, isUtf8 }: Relation, column: Column): Binding & SourceColumn {
  const [own, other] = columnsFor(columns, column);
  if (!own) {
    const names = included(columns)
      .slice(0, 50)
      .map(({ name, fieldName }) => (column.column ? `"${name}"` : fieldName));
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

/** The connection of a table source, with its choice about row-level security and the publication that its log comes through. */
export async function connectionOf(
  { db, connections }: Pick<Sources, "db" | "connections">,
  spec: TableSource,
): Promise<SourceConnection> {
  const publication = spec.delta?.method === "log" ? await publicationOf(db.sql, spec.connection) : undefined;
  return { ...(await connections.get(spec.connection)), rowSecurity: spec.rowSecurity, publication };
}
