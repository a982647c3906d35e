import { sql } from "kysely";
import { inSession, type SourceSession } from "../../connections/source-session.ts";
import type { CaptureContext } from "../capture-context.ts";
import { captureLease, logSourcesOf, temporaryPrefix } from "../capture-store.ts";
import { requireLogicalDecoding } from "../catalog/prerequisites.ts";
import {
  createPublications,
  dropPublications,
  hasPublications,
  publishGeneratedColumns,
} from "../catalog/publications.ts";
import { type Lsn, parseLsn } from "../source-transactions.ts";
import { distrustTables } from "../tables/table-store.ts";
import type { LogStream } from "./log-stream.ts";

/** Starts the stream where the queues end, and gives the end of the log. If the log from there is lost, it starts a new slot and has every table compared. */
export async function openLog(context: CaptureContext, stream: LogStream): Promise<Lsn> {
  const { sources, connection, capture, signal } = context;
  const { slot, position: stored } = capture;
  const publication = connection.publication ?? null;
  const onSource = <Result>(work: (session: SourceSession) => Promise<Result>): Promise<Result> =>
    inSession(connection, "write", signal, work);

  const { confirmed, end, serverStartedAt, isPublished } = await inSession(
    connection,
    "read",
    signal,
    async (session) => {
      await requireLogicalDecoding(session, slot);
      await releaseSlot(session, slot);
      const isPublished =
        publication === capture.publication && (publication || (await hasPublications(session, slot)));
      return { ...(await readSlot(session, slot)), isPublished };
    },
  );
  await stream.connect();
  // The slot is only told what is stored. If it is ahead, the service was restored; if the log ends early, the source was.
  const isIntact = isPublished && stored !== null && confirmed !== undefined && confirmed <= stored && stored <= end;
  let position = stored ?? 0;
  if (!isIntact) {
    if (stored !== null)
      sources.log.warn({ connection: connection.name, slot }, "the slot was lost, so all its tables are compared");
    await distrustAll(context, { position: null });
    await onSource((session) => dropSlot(session, slot));
    if (!isPublished) {
      await onSource(async (session) => {
        await dropPublications(session, slot);
        if (!publication) await createPublications(session, slot);
      });
    }
  }
  await onSource((session) => publishGeneratedColumns(session, slot));
  if (!isIntact) {
    position = await stream.createSlot(slot.startsWith(temporaryPrefix));
  } else if (confirmed < position && serverStartedAt !== capture.source_started_at) {
    // A crash makes a slot fall back, but so does a restore of the server's disk, after which the log has other contents.
    await distrustAll(context);
  }
  await captureLease(capture).renew(sources.db.sql, { position, publication, source_started_at: serverStartedAt });
  context.stored.position = position;
  await stream.start(position);
  return end;
}

async function distrustAll({ sources, capture }: CaptureContext, values?: { position: null }): Promise<void> {
  const ids = (await logSourcesOf(sources.catalog, capture.connection)).map(({ id }) => id);
  await sources.db.sql.transaction().execute(async (trx) => {
    await captureLease(capture).renew(trx, values);
    await distrustTables(trx, capture.connection, ids);
  });
}

/** The slot goes first, since it is what holds the log back. */
export async function removeFromSource({
  connection,
  capture: { slot },
  signal,
}: Pick<CaptureContext, "connection" | "capture" | "signal">): Promise<void> {
  await inSession(connection, "write", signal, (session) => dropSlot(session, slot));
  await inSession(connection, "write", signal, (session) => dropPublications(session, slot));
}

interface SlotState {
  /** What the slot was last told is stored. Undefined if it is missing, invalidated or in another database. */
  confirmed: Lsn | undefined;
  end: Lsn;
  serverStartedAt: string;
}

/** Ends the connection that uses the slot. It belongs to an instance that has lost its lease, or is gone. */
async function releaseSlot(session: SourceSession, slot: string): Promise<void> {
  await session.query(sql`
    select pg_terminate_backend(active_pid, 10000) from pg_replication_slots where slot_name = ${slot} and active`);
}

async function readSlot(session: SourceSession, slot: string): Promise<SlotState> {
  // Postgres 17 has more causes of invalidation than a lost log, and a column for them that older versions lack.
  const { confirmed, end, serverStartedAt } = (await session.row(sql<Record<keyof SlotState, string>>`
    select (select confirmed_flush_lsn from pg_replication_slots as slot
            where slot_name = ${slot} and database = current_database() and wal_status <> 'lost'
              and to_jsonb(slot) ->> 'invalidation_reason' is null) as confirmed,
           pg_current_wal_insert_lsn() as end, extract(epoch from pg_postmaster_start_time()) as "serverStartedAt"`))!;
  return { confirmed: confirmed ? parseLsn(confirmed) : undefined, end: parseLsn(end), serverStartedAt };
}

async function dropSlot(session: SourceSession, slot: string): Promise<void> {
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
