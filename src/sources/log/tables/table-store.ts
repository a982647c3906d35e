import { type RawBuilder, type Selectable, sql } from "kysely";
import type { DataSource } from "../../../core/model/datasource.ts";
import type { Sql } from "../../../store/db/database.ts";
import type { Tables } from "../../../store/db/tables.ts";
import type { TableShape } from "../catalog/table-shape.ts";
import { comparison, soundStates, type TableState, takesChanges } from "./table-state.ts";

/** A row of `log_tables`, without the columns that others write. */
export interface StoredTable
  extends Omit<
    Selectable<Tables["log_tables"]>,
    "state" | "shape" | "asked" | "audits" | "behind_since" | "waiting_for"
  > {
  state: TableState;
  shape: TableShape | null;
}

export function newTable({ id }: DataSource): StoredTable {
  const unread = { writes: "", compared_at: null, rows_read: 0, answered: 0, audited: 0, missed: 0 };
  return { datasource_id: id, state: { name: "preparing" }, shape: null, coverage: "none", membership: "", ...unread };
}

export async function readStoredTables(db: Sql, datasourceIds: number[]): Promise<Map<number, StoredTable>> {
  const { rows } = await sql<StoredTable>`
    select datasource_id, state, shape, coverage, membership, writes, compared_at, rows_read, answered, audited, missed
    from odp.log_tables where datasource_id = any(${datasourceIds})`.execute(db);
  return new Map(rows.map((row) => [row.datasource_id, row]));
}

/** A table that falls into doubt lacks what the whole capture lacked at that moment. */
const behindSince = (connection: string): RawBuilder<Date> =>
  sql`(select least(behind_since, now()) from odp.log_captures where connection = ${connection})`;

/** Belongs in the transaction that stores the rows which led to this state. The shape is written only if it is new. */
export async function storeTable(
  trx: Sql,
  connection: string,
  stored: StoredTable,
  hasNewShape: boolean,
): Promise<void> {
  const { state, shape, ...others } = stored;
  const values = {
    ...others,
    state: JSON.stringify(state),
    ...(hasNewShape && { shape: JSON.stringify(shape) }),
    waiting_for: null,
  };
  const since = state.name === "comparing" ? null : behindSince(connection);
  const kept = state.name === "live" ? null : sql<Date>`coalesce(log_tables.behind_since, ${since})`;
  await trx
    .insertInto("log_tables")
    .values({ ...values, behind_since: since })
    .onConflict((conflict) => conflict.column("datasource_id").doUpdateSet({ ...values, behind_since: kept }))
    .execute();
}

/** Has the table described and compared anew, as if its log were lost. It belongs in a commit that raises its version. */
export async function forgetCapture(trx: Sql, { id }: DataSource): Promise<void> {
  const state: TableState = { name: "preparing" };
  await trx
    .updateTable("log_tables")
    .set({ state: JSON.stringify(state), shape: null, behind_since: sql`coalesce(behind_since, now())` })
    .where("datasource_id", "=", id)
    .execute();
}

/** What requests want of a table. See `CapturedTable`. */
export type Wishes = Pick<Selectable<Tables["log_tables"]>, "asked" | "audits">;

/** By DataSource, those that are not served yet. */
export async function readWishes(db: Sql): Promise<Map<number, Wishes>> {
  const { rows } = await sql<Wishes & { id: number }>`
    select datasource_id as id, asked, audits from odp.log_tables where asked > answered or audits > audited`.execute(
    db,
  );
  return new Map(rows.map(({ id, ...wishes }) => [id, wishes]));
}

/** For tables that have been written to in ways that the log lacks. */
export async function noteBehind(db: Sql, datasourceIds: number[]): Promise<void> {
  await sql`
    update odp.log_tables set behind_since = now()
    where datasource_id = any(${datasourceIds}) and behind_since is null`.execute(db);
}

export async function noteWaiting(db: Sql, { id }: DataSource, waitingFor: string | null): Promise<void> {
  await db.updateTable("log_tables").set({ waiting_for: waitingFor }).where("datasource_id", "=", id).execute();
}

/** For when the log has a gap. Each table is compared from its start, while the log goes on from here. */
export async function distrustTables(trx: Sql, connection: string, datasourceIds: number[]): Promise<void> {
  for (const stored of (await readStoredTables(trx, datasourceIds)).values()) {
    if (!takesChanges(stored.state)) continue;
    const state = { name: stored.state.name === "failed" ? "failed" : "reading", steps: comparison } as const;
    await storeTable(trx, connection, { ...stored, state, rows_read: 0 }, false);
  }
}

/** Those whose queue lacks changes that other queues of their connection may have. */
export async function tablesInDoubt(db: Sql, sources: DataSource[]): Promise<DataSource[]> {
  const { rows } = await sql<{ id: number }>`
    select datasource_id as id from odp.log_tables
    where datasource_id = any(${sources.map(({ id }) => id)}) and state ->> 'name' = any(${soundStates})`.execute(db);
  const sound = new Set(rows.map(({ id }) => id));
  return sources.filter(({ id }) => !sound.has(id));
}

/** A table as users and waiting requests see it. */
export interface TableStatus extends Pick<StoredTable, "coverage" | "answered" | "audited" | "missed"> {
  datasourceId: number;
  /** Of the DataSource. */
  version: number;
  state: TableState["name"];
  /** It has been read through at least once. */
  wasRead: boolean;
  rowsRead: number;
  asked: number;
  /** Beyond the lag of its capture. */
  lagSeconds: number;
  waitingFor: string | null;
}

export async function readTableStatuses(db: Sql, datasourceIds: number[]): Promise<Map<number, TableStatus>> {
  const { rows } = await sql<TableStatus>`
    select datasource_id as "datasourceId", version, state ->> 'name' as state, coverage, compared_at is not null as "wasRead",
           rows_read as "rowsRead", asked, answered, audited, missed, waiting_for as "waitingFor",
           round(greatest(0, extract(epoch from now() - behind_since)), 3)::float as "lagSeconds"
    from odp.log_tables join odp.datasources on id = datasource_id where datasource_id = any(${datasourceIds})`.execute(
    db,
  );
  return new Map(rows.map((row) => [row.datasourceId, row]));
}
