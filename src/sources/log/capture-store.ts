import { randomBytes } from "node:crypto";
import { type Selectable, sql } from "kysely";
import type { DataSource } from "../../core/model/datasource.ts";
import type { Catalog } from "../../store/catalog/catalog.ts";
import type { Sql } from "../../store/db/database.ts";
import { isFree, isHeld, Lease, LeaseLost, newLease } from "../../store/db/lease.ts";
import type { Tables } from "../../store/db/tables.ts";

export type CaptureRow = Selectable<Tables["log_captures"]>;

/** Slots and publications of this prefix belong to ephemeral providers. */
export const temporaryPrefix = "odp_temp_";

/** A capture is noted before anything is made in the source, so no slot is ever forgotten. */
export async function noteCapture(db: Sql, connection: string, ephemeral: boolean): Promise<void> {
  const slot = `${ephemeral ? temporaryPrefix : "odp_"}${randomBytes(8).toString("hex")}`;
  await db
    .insertInto("log_captures")
    .values({ connection, slot })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export function findCapture(db: Sql, connection: string): Promise<CaptureRow | undefined> {
  return db
    .selectFrom("log_captures")
    .selectAll()
    .where("connection", "=", connection.toLowerCase())
    .executeTakeFirst();
}

/** Gives nothing while another instance captures the connection. */
export function takeCapture(db: Sql, connection: string): Promise<CaptureRow | undefined> {
  return db
    .updateTable("log_captures")
    .set({ ...newLease, behind_since: sql`coalesce(behind_since, heartbeat_at, now())` })
    .where("connection", "=", connection)
    .where(isFree())
    .returningAll()
    .executeTakeFirst();
}

export function captureLease({ connection, lease }: CaptureRow): Lease<"log_captures"> {
  return new Lease("log_captures", {
    fence: sql`connection = ${connection} and lease = ${lease}`,
    lost: () => new LeaseLost("source-unavailable", "Another instance has taken the capture over, or it was removed."),
  });
}

export interface CaptureStatus {
  connection: string;
  slot: string;
  /** The age of the oldest transaction that is not stored. A table may lack older changes. */
  lagSeconds: number;
  /** Null while it cannot be measured. */
  heldBackBytes: number | null;
  waitingFor: string | null;
  error: string | null;
}

/** While nobody captures, nobody knows what has happened since, so all of that time counts as lag. */
export async function listCaptures(db: Sql): Promise<CaptureStatus[]> {
  const { rows } = await sql<CaptureStatus>`
    select connection, slot, error ->> 'detail' as error,
           case when ${isHeld()} then held_back_bytes end as "heldBackBytes", case when ${isHeld()} then waiting_for end as "waitingFor",
           round(greatest(0, extract(epoch from
             case when ${isHeld()} then heartbeat_at else now() end - coalesce(behind_since, heartbeat_at)
           )), 3)::float as "lagSeconds"
    from odp.log_captures order by connection`.execute(db);
  return rows;
}

/** The connection whose log feeds a DataSource, in lower case. Undefined for any other DataSource, and while it is paused. */
export function loggedConnection({ definition: { source } }: DataSource): string | undefined {
  return source.kind === "table" && source.delta?.method === "log" && !source.paused
    ? source.connection.toLowerCase()
    : undefined;
}

export async function logSourcesOf(catalog: Catalog, connection: string): Promise<DataSource[]> {
  return (await catalog.list()).filter((source) => loggedConnection(source) === connection);
}
