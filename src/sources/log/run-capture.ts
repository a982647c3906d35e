import { sql } from "kysely";
import { OdpError } from "../../core/model/errors.ts";
import { repeat } from "../../store/db/background-work.ts";
import { describeFailure } from "../../store/db/database-errors.ts";
import { beatMilliseconds, LeaseLost } from "../../store/db/lease.ts";
import { inSession, type SourceConnection } from "../connections/source-session.ts";
import { noteFailure } from "../failures.ts";
import type { Sources } from "../sources.ts";
import type { Fragment } from "../table/column-sql.ts";
import { publicationOf } from "../table/given-publication.ts";
import { type CaptureContext, captureContext, type Wakeup } from "./capture-context.ts";
import { CaptureLoop } from "./capture-loop.ts";
import { captureLease, logSourcesOf, takeCapture } from "./capture-store.ts";
import { Publications } from "./catalog/publications.ts";
import { losesLog, Outdated } from "./error-policy.ts";
import { type Lsn, lockHolders, nameTransactions } from "./source-transactions.ts";
import { LogStream } from "./stream/log-stream.ts";
import { heldBackBytes, openLog, removeFromSource } from "./stream/slot.ts";

const measureMilliseconds = 2000;
const retryMilliseconds = 2000;
const releaseMilliseconds = 1000;

/** Captures a connection for as long as it has log sources, and then cleans up. It ends at once if another instance does. */
export async function runCapture(
  sources: Sources,
  given: SourceConnection,
  wakeup: Wakeup,
  stopping: AbortSignal,
): Promise<void> {
  while (!stopping.aborted) {
    const capture = await takeCapture(sources.db.sql, given.name.toLowerCase());
    if (!capture) return;
    const connection = { ...given, publication: await publicationOf(sources.db.sql, given.name) };
    const context = captureContext({ sources, connection, capture, wakeup }, stopping);
    const stream = new LogStream(connection, capture.slot, wakeup, context.signal);
    const failure = await captureWith(context, stream).then(
      () => undefined,
      (error: Error) => error,
    );
    const hasFailed = failure && !stopping.aborted;
    try {
      if (hasFailed) await reportFailure(context, failure, failure === stream.error && losesLog(failure));
      await captureLease(capture).release(sources.db.sql, {
        behind_since: sql`coalesce(behind_since, now())`,
        waiting_for: null,
      });
    } catch (error) {
      if (error instanceof LeaseLost) return;
      throw error;
    }
    if (hasFailed && !wakeup.takeRequest()) await wakeup.sleep(retryMilliseconds, stopping);
  }
}

/** Runs under one lease and with one stream, until either ends. */
async function captureWith(context: CaptureContext, stream: LogStream): Promise<void> {
  const { sources, connection, capture, wakeup, stored, signal, fail } = context;
  const db = sources.db.sql;
  const publications = new Publications(context);
  const loop = new CaptureLoop(context, stream, publications);
  /** Where the log ended when the stream started. */
  let backlogEnd: Lsn | undefined;
  let [acknowledged, asked] = [0, capture.asked];

  // A position without changes is stored only by this heartbeat. If the source is the service's own database, each
  // write moves the log on, so storing every position would never end.
  const beat = async (): Promise<void> => {
    const { position } = stored;
    const since = loop.writingSince ?? stream.oldestCommit;
    // The server may read its backlog for a long time before it sends any of it.
    const isKnown = since !== undefined || position >= (backlogEnd ?? Infinity);
    const row = await captureLease(capture).renew(db, {
      ...(backlogEnd !== undefined && { position: sql<number>`greatest(position, ${position})` }),
      ...(isKnown && { behind_since: since === undefined ? null : new Date(since) }),
    });
    if (row.asked > asked) wakeup.request();
    [acknowledged, asked] = [position, row.asked];
    stream.acknowledge(acknowledged);
  };
  const measure = async (): Promise<unknown> => {
    const bytes = await inSession(connection, "read", signal, (session) => heldBackBytes(session, capture.slot));
    const awaited =
      backlogEnd === undefined
        ? awaitedBy(stream.pid)
        : loop.awaitedXid && sql`${sql.lit(String(loop.awaitedXid))}::xid`;
    const holders = awaited ? await lockHolders(connection, signal, sql`transactionid in (${awaited})`) : [];
    return captureLease(capture).renew(db, { held_back_bytes: bytes, waiting_for: nameTransactions(holders) });
  };
  // A source cannot shut down while its stream is open and not acknowledged, so a beat that fails ends the capture.
  const timers = [
    repeat(beatMilliseconds, sources.log, "a heartbeat", () => beat().catch(fail)),
    repeat(beatMilliseconds * 10, sources.log, "acknowledging a log", async () => stream.acknowledge(acknowledged)),
    repeat(measureMilliseconds, sources.log, "measuring a log", measure),
    repeat(releaseMilliseconds, sources.log, "watching replica identities", () => publications.releaseWriters()),
  ];
  try {
    if ((await logSourcesOf(sources.catalog, capture.connection)).length > 0) {
      await measure();
      backlogEnd = await openLog(context, stream);
      return await loop.run();
    }
    await removeFromSource(context);
    await db.deleteFrom("log_captures").where("slot", "=", capture.slot).where("lease", "=", capture.lease).execute();
  } finally {
    for (const stop of timers) stop();
    fail(new Outdated());
    await stream.close();
  }
}

/** A new slot waits for the writing transactions that are open, one after another. */
function awaitedBy(pid: number | null): Fragment | undefined {
  return pid === null ? undefined : sql`select transactionid from locks where pid = ${sql.lit(pid)} and not granted`;
}

/** Flags the connection's DataSources, and answers the requests that waited when the capture began. */
async function reportFailure({ sources, capture }: CaptureContext, cause: Error, isLogLost: boolean): Promise<void> {
  if (cause instanceof LeaseLost) return;
  // This code tells subscribers that the whole source is down. Otherwise they might leave out a table, and split transactions.
  const failure = new OdpError("source-unavailable", describeFailure(sources.log, cause).detail);
  const error = describeFailure(sources.log, failure);
  await captureLease(capture).renew(sources.db.sql, {
    error: JSON.stringify(error),
    answered: sql`greatest(answered, ${capture.asked})`,
    held_back_bytes: null,
    ...(isLogLost && { position: null }),
  });
  if (capture.error?.detail === error.detail) return;
  sources.log.warn(
    { connection: capture.connection, code: error.code },
    "a log cannot be captured; its DataSources show why",
  );
  for (const { id } of await logSourcesOf(sources.catalog, capture.connection)) await noteFailure(sources, id, failure);
}
