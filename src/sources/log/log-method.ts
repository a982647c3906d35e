import { setTimeout } from "node:timers/promises";
import { sql } from "kysely";
import type { DataSource } from "../../core/model/datasource.ts";
import { OdpError } from "../../core/model/errors.ts";
import { readQueueEnds } from "../../store/queue/read-units.ts";
import { pollingPauses, untilAborted } from "../abortable.ts";
import { inSession, type SourceConnection } from "../connections/source-session.ts";
import type { ReadContext } from "../extractor.ts";
import { readFailures } from "../failures.ts";
import type { DeltaMethod } from "../source-kind.ts";
import type { Sources } from "../sources.ts";
import { requireAllChanges } from "../table/given-publication.ts";
import { connectionOf } from "../table/relation.ts";
import { findCapture, loggedConnection, logSourcesOf } from "./capture-store.ts";
import { describeTable, notATable, readCatalog } from "./catalog/describe-table.ts";
import { requireLogicalDecoding } from "./catalog/prerequisites.ts";
import { ConnectionCapture } from "./connection-capture.ts";
import { removeFromSource } from "./stream/slot.ts";
import { soundStates } from "./tables/table-state.ts";
import { readTableStatuses } from "./tables/table-store.ts";

const offerMilliseconds = 1000;
/** How long a call waits for the source to be set up or cleaned up. The capture goes on with it afterwards. */
const settleMilliseconds = 5000;
const waitingNotice =
  "Waiting for the capture from the log. It may be reading this table, or waiting for a lock or an open transaction in the source.";

/** Captures changes from the write-ahead log. The connection's capture makes and removes what that needs in the source. */
export const logMethod: DeltaMethod = {
  async install(sources, source, spec) {
    if (spec.rowSecurity) {
      throw new OdpError(
        "invalid-definition",
        'The log has every row, whatever the policies say. With "rowSecurity", use "compare".',
      );
    }
    if (spec.table === undefined) throw notATable("The query");
    const connection = await connectionOf(sources, spec);
    await checkConnection(sources, connection);
    await readCatalog(connection, source, sources.background.signal, async (_, entry) => describeTable(source, entry));
  },

  delta: (sources, source) => ({
    refresh: (context) => withNotice(context, catchUp(sources, source, context.signal)),
    awaitSound: (context) => withNotice(context, awaitTable(sources, source, context.signal)),
    audit: (context) => auditTable(sources, source, context.signal),
  }),

  async tearDown(sources, { name, everything }) {
    const { db, catalog, connections } = sources;
    const captures = (await db.sql.selectFrom("log_captures").selectAll().execute()).filter(({ connection }) =>
      connections.has(connection),
    );
    if (everything) {
      for (const capture of captures) {
        const connection = await connections.get(capture.connection);
        await removeFromSource({ connection, capture, signal: AbortSignal.timeout(settleMilliseconds) });
      }
      return;
    }
    const concerned = name === undefined || captures.length > 0 ? await catalog.list() : [await catalog.find(name)];
    const used = new Set(concerned.map((source) => source && loggedConnection(source)));
    for (const { connection, error } of captures) {
      if (!used.delete(connection) && !error) await settleCapture(sources, connection);
    }
    for (const connection of used) {
      if (connection && connections.has(connection)) await (await ConnectionCapture.of(sources, connection)).ensure();
    }
  },
};

/** Refuses a connection whose log cannot be read, and says what to run. */
export async function checkConnection(sources: Sources, connection: SourceConnection): Promise<void> {
  const capture = await findCapture(sources.db.sql, connection.name);
  await inSession(connection, "read", sources.background.signal, async (session) => {
    await requireLogicalDecoding(session, capture?.slot);
    if (connection.publication) await requireAllChanges(session);
  });
}

/** Waits a while for the capture to follow the definitions as they are now, and to read the tables that are new. */
export async function settleCapture(sources: Sources, connection: string): Promise<void> {
  if (!sources.connections.has(connection)) return;
  const patience = AbortSignal.timeout(settleMilliseconds);
  const answering = (await ConnectionCapture.of(sources, connection)).ask([]);
  const answer = await untilAborted(answering, patience).catch(() => undefined);
  if (!answer || answer.error) return;
  const ids = (await logSourcesOf(sources.catalog, connection.toLowerCase())).map(({ id }) => id);
  for (const pause of pollingPauses()) {
    const tables = [...(await readTableStatuses(sources.db.sql, ids)).values()];
    const settled = tables.filter(({ state, wasRead }) => wasRead || state === "failed");
    if (settled.length === ids.length || patience.aborted) return;
    await setTimeout(pause);
  }
}

/** Every instance offers to capture each connection, whether or not anybody subscribes. One gets the lease. */
export function startLogCaptures(sources: Sources): void {
  sources.background.every(offerMilliseconds, "log captures", async () => {
    for (const { connection } of await sources.db.sql.selectFrom("log_captures").select("connection").execute()) {
      if (sources.connections.has(connection)) (await ConnectionCapture.of(sources, connection)).offer();
    }
  });
}

/** Ends once the queue has all that the source had committed at the call. */
async function catchUp(sources: Sources, source: DataSource, signal: AbortSignal): Promise<void> {
  const capture = await ConnectionCapture.of(sources, loggedConnection(source)!);
  for (const pause of pollingPauses()) {
    const answer = await untilAborted(capture.ask([source.id]), signal);
    if (answer?.error) throw new OdpError(answer.error.code, answer.error.detail);
    if (answer) return awaitTable(sources, source, signal, answer.ticket);
    await readQueueEnds(sources.db.sql, source);
    await capture.ensure();
    await setTimeout(pause, undefined, { signal });
  }
}

/**
 * Waits while the table is in doubt, and throws if it has failed or the log cannot be read. With a `ticket`, only a
 * comparison or a failure counts that began after the request with that number.
 */
async function awaitTable(sources: Sources, source: DataSource, signal: AbortSignal, ticket = 0): Promise<void> {
  const db = sources.db.sql;
  const capture = await ConnectionCapture.of(sources, loggedConnection(source)!);
  for (const pause of pollingPauses()) {
    const { table, error } = await capture.statusOf(source);
    // This throws if the DataSource is gone, or its fields have followed their columns.
    if (table?.version !== source.version) await readQueueEnds(db, source);
    const isAnswered = table && table.answered >= Math.min(table.asked, ticket);
    if (table && soundStates.includes(table.state) && (isAnswered || table.coverage === "all")) return;
    const hasFailed = table?.state === "failed" && isAnswered;
    const failure = hasFailed ? (await readFailures(db, [source.id])).get(source.id) : error;
    if (failure) throw new OdpError(failure.code, failure.detail);
    await setTimeout(pause, undefined, { signal });
  }
}

/** Waits for a comparison that begins after the call, and gives the number of differences that it has found. */
async function auditTable(sources: Sources, source: DataSource, signal: AbortSignal): Promise<number> {
  const capture = await ConnectionCapture.of(sources, loggedConnection(source)!);
  await catchUp(sources, source, signal);
  const before = await sources.db.sql
    .updateTable("log_tables")
    .set({ audits: sql`audits + 1` })
    .where("datasource_id", "=", source.id)
    .returning(["audits", "missed"])
    .executeTakeFirstOrThrow();
  await untilAborted(capture.ask([]), signal);
  for (const pauses = pollingPauses(); ; await setTimeout(pauses.next().value, undefined, { signal })) {
    await awaitTable(sources, source, signal);
    const { table } = await capture.statusOf(source);
    if (table?.state === "live" && table.audited >= before.audits) return table.missed - before.missed;
  }
}

function withNotice({ log }: ReadContext, waiting: Promise<void>): Promise<void> {
  const notice = globalThis.setTimeout(() => log("info", waitingNotice), settleMilliseconds);
  return waiting.finally(() => clearTimeout(notice));
}
