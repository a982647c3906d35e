import { sql } from "kysely";
import { inSession, type SourceConnection, type SourceSession } from "../connections/source-session.ts";
import { type Lsn, parseLsn } from "./lsn.ts";

export interface SlotState {
  /** What the slot was last told is stored. Undefined if it is missing, invalidated or in another database. */
  confirmed: Lsn | undefined;
  endOfLog: Lsn;
  serverStartedAt: string;
}

/** Ends the connection that uses the slot. It belongs to an instance that has lost its lease, or is gone. */
export async function releaseSlot(session: SourceSession, slot: string): Promise<void> {
  await session.query(sql`
    select pg_terminate_backend(active_pid, 10000) from pg_replication_slots where slot_name = ${slot} and active`);
}

export async function readSlot(session: SourceSession, slot: string): Promise<SlotState> {
  // Postgres 17 has more causes of invalidation than a lost log, and a column for them that older versions lack.
  const { confirmed, endOfLog, serverStartedAt } = (await session.row(sql<Record<keyof SlotState, string>>`
    select (select confirmed_flush_lsn from pg_replication_slots as slot
            where slot_name = ${slot} and database = current_database() and wal_status <> 'lost'
              and to_jsonb(slot) ->> 'invalidation_reason' is null) as confirmed,
           pg_current_wal_insert_lsn() as "endOfLog", extract(epoch from pg_postmaster_start_time()) as "serverStartedAt"`))!;
  return { confirmed: confirmed ? parseLsn(confirmed) : undefined, endOfLog: parseLsn(endOfLog), serverStartedAt };
}

export async function dropSlot(session: SourceSession, slot: string): Promise<void> {
  await releaseSlot(session, slot);
  await session.query(
    sql`select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = ${slot}`,
  );
}

export async function heldBackBytes(session: SourceSession, slot: string): Promise<number> {
  const row = await session.row(sql<{ bytes: string | null }>`
    select pg_current_wal_lsn() - restart_lsn as bytes from pg_replication_slots where slot_name = ${slot}`);
  return Math.max(Number(row?.bytes ?? 0), 0);
}

/**
 * A position after every commit so far, which the stream is sure to reach soon.
 * Only flushed log is sent, and a part of a page can stay unflushed for long. Ending a transaction that has an id flushes it.
 */
export function currentPosition(connection: SourceConnection, signal: AbortSignal): Promise<Lsn> {
  return inSession(connection, "read", signal, async (session) => {
    const row = await session.row(sql<{ position: string }>`
      select position, case when position > pg_current_wal_flush_lsn() then pg_current_xact_id() end
      from pg_current_wal_insert_lsn() as position`);
    return parseLsn(row!.position);
  });
}
