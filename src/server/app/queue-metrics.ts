import { sql } from "kysely";
import { Gauge, Registry } from "prom-client";
import { between, type Pointer, secondsSince } from "../../core/model/pointer.ts";
import { readFailures } from "../../sources/failures.ts";
import { listCaptures, logSourcesOf } from "../../sources/log/capture-store.ts";
import { readTableStatuses } from "../../sources/log/tables/table-store.ts";
import type { Queues } from "../../store/queue/queues.ts";
import { differs, pendingTsn, unconfirmedRows } from "../../store/queue/status/flags.ts";

interface QueueEnds {
  id: number;
  datasource: string;
  head: Pointer;
  tail: Pointer;
}

interface Lag {
  datasource: string;
  subscription: number;
  subscriber: string;
  process: string;
  rows: number;
  /** Of the oldest change that waits. */
  oldestTsn: number | null;
  /** The code of the failure that the subscriber has reported. */
  cause: string | null;
  differs: boolean;
}

/** Built anew for each scrape, so that ended subscriptions leave no series behind. Every instance reports the same. */
export async function readQueueMetrics({ db, clock }: Pick<Queues, "db" | "clock">): Promise<Registry> {
  const { rows: queues } = await sql<QueueEnds>`
    select id, name as datasource, head, tail from odp.datasources join odp.queues on datasource_id = id
  `.execute(db.sql);
  const { rows: lags } = await sql<Lag>`
    select d.name as datasource, s.id as subscription, subscriber, process,
      ${unconfirmedRows} as rows, ${pendingTsn} as "oldestTsn", failure ->> 'code' as cause, ${differs} as differs
    from odp.subscriptions as s join odp.queues as q using (datasource_id) join odp.datasources as d on d.id = s.datasource_id
  `.execute(db.sql);

  const registry = new Registry();
  const gauge = (name: string, help: string, labelNames: string[]): Gauge =>
    new Gauge({ name, help, labelNames, registers: [registry] });

  const position = gauge("odp_queue_position", "Changes ever written to the queue.", ["datasource"]);
  const storedRows = gauge("odp_queue_rows", "Changes that the queue holds.", ["datasource"]);
  const storedBytes = gauge("odp_queue_compressed_bytes", "Size of the changes that the queue holds.", ["datasource"]);
  const failing = gauge("odp_source_failing", "1 while the last extraction failed.", ["datasource"]);
  const failures = await readFailures(db.sql);
  for (const { id, datasource, head, tail } of queues) {
    failing.set({ datasource }, Number(failures.has(id)));
    const stored = between(tail, head);
    position.set({ datasource }, head.position);
    storedRows.set({ datasource }, stored.position);
    storedBytes.set({ datasource }, stored.compressedBytes);
  }

  const subscriptionLabels = ["datasource", "subscription", "subscriber", "process"];
  const lagRows = gauge(
    "odp_subscription_lag_rows",
    "Changes not yet confirmed, before selection.",
    subscriptionLabels,
  );
  const lagSeconds = gauge(
    "odp_subscription_lag_seconds",
    "Age of the oldest change not yet confirmed.",
    subscriptionLabels,
  );
  const loadFailed = gauge("odp_subscription_load_failed", "1 while the subscriber reports a failure.", [
    ...subscriptionLabels,
    "cause",
  ]);
  const differing = gauge(
    "odp_subscription_differs",
    "1 while its last verification has found a difference.",
    subscriptionLabels,
  );
  for (const { rows, oldestTsn, cause, differs, ...labels } of lags) {
    differing.set(labels, Number(differs));
    lagRows.set(labels, rows);
    lagSeconds.set(labels, secondsSince(oldestTsn, clock.now()));
    loadFailed.set({ ...labels, cause: cause ?? "" }, Number(cause !== null));
  }
  const paused = gauge("odp_replication_paused", "1 while the replication is paused.", ["replication"]);
  for (const row of await db.sql.selectFrom("replications").select(["name", "paused"]).execute())
    paused.set({ replication: row.name }, Number(row.paused));
  return registry;
}

/** For each connection that is captured from its log. Every instance reports the same. */
export async function readLogMetrics({ db, catalog }: Pick<Queues, "db" | "catalog">): Promise<Registry> {
  const registry = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name, help, labelNames: ["connection", ...labelNames], registers: [registry] });
  const heldBack = gauge("odp_log_held_back_bytes", "The log that the source must keep for the slot.");
  const lag = gauge("odp_log_lag_seconds", "Age of the oldest change that one of the tables lacks.");
  const tableLag = gauge("odp_log_table_lag_seconds", "Age of the oldest change that the table lacks.", "datasource");
  const dropped = await db.sql
    .selectFrom("replicated_tables")
    .select("datasource")
    .where("dropped", "=", true)
    .execute();
  for (const { connection, heldBackBytes, lagSeconds } of await listCaptures(db.sql)) {
    const all = await logSourcesOf(catalog, connection);
    const sources = all.filter(({ name }) => !dropped.some(({ datasource }) => datasource === name));
    const tables = await readTableStatuses(
      db.sql,
      sources.map(({ id }) => id),
    );
    const lags = sources.map(({ id }) => Math.max(lagSeconds, tables.get(id)?.lagSeconds ?? 0));
    for (const [place, { name }] of sources.entries()) tableLag.set({ connection, datasource: name }, lags[place]!);
    lag.set({ connection }, Math.max(lagSeconds, ...lags));
    if (heldBackBytes !== null) heldBack.set({ connection }, heldBackBytes);
  }
  return registry;
}
