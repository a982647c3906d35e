import { noSuchDataSource } from "../catalog/catalog.ts";
import type { DataSource } from "../model/datasource.ts";
import type { Page } from "../model/page.ts";
import type { HistoryRange } from "../model/request.ts";
import type { Viewer } from "../model/viewer.ts";
import { readHistory } from "../queue/status/history.ts";
import { listQueues, type QueueQuery, sumQueues } from "../queue/status/list-queues.ts";
import { type QueueStatus, readQueueStatuses } from "../queue/status/queue-status.ts";
import { readRetention } from "../queue/upkeep/retention.ts";
import { patternsOf } from "./list-scope.ts";
import type { Provider } from "./provider.ts";
import { nextRun } from "./scheduler.ts";

export type { QueueStatus };

type Overview = Awaited<ReturnType<typeof sumQueues>> & { nextReorganization: Date | null };

export async function readOverview(provider: Provider, viewer: Viewer): Promise<Overview> {
  const { db, clock, timeZone } = provider;
  const totals = await sumQueues(provider, patternsOf(viewer));
  const { schedule } = await readRetention(db.sql);
  return { ...totals, nextReorganization: nextRun(schedule, timeZone, clock.now()) };
}

export function searchQueues(
  provider: Provider,
  viewer: Viewer,
  query: Omit<QueueQuery, "patterns"> & { pattern?: string | undefined },
): Promise<Page<QueueStatus>> {
  return listQueues(provider, { ...query, patterns: patternsOf(viewer, query.pattern) });
}

export async function describeQueue(provider: Provider, source: DataSource): Promise<QueueStatus> {
  const [status] = await readQueueStatuses(provider, [source]);
  if (!status) throw noSuchDataSource(source.name);
  return status;
}

/** Posted and pending rows over time. */
export function readQueueHistory(
  provider: Provider,
  source: DataSource,
  range: HistoryRange,
): ReturnType<typeof readHistory> {
  return readHistory(provider, source, range);
}
