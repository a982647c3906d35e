import type { DataSource } from "../model/datasource.ts";
import { OdpError } from "../model/errors.ts";
import type { Pointer } from "../model/pointer.ts";
import type { RequestMode } from "../model/request.ts";
import { readQueueEnds } from "../queue/queue-locks.ts";
import type { Queues } from "../queue/queues.ts";
import type { Feed, RequestJob } from "../queue/requests/feed.ts";
import { snapshotRows } from "../queue/snapshots.ts";
import type { Extractor } from "./extractor.ts";
import { readSource } from "./read-source.ts";
import { refresh } from "./refresh.ts";

/** Inits and deltas go through the write path. A full request reads the source itself, and leaves the state alone. */
export function extractorFeed(queues: Queues, source: DataSource, extractor: Extractor, mode: RequestMode): Feed {
  if (mode === "full") return { snapshot: (job) => snapshotSource(queues, extractor, job) };
  requireDelta(source);
  return { refresh: (job) => refresh(queues, { source, extractor, caller: job }, mode) };
}

export function requireDelta(source: DataSource): void {
  const { source: origin } = source.definition;
  if (source.keyed || ("delta" in origin && origin.delta?.method === "field")) return;
  throw new OdpError(
    "wrong-source-kind",
    `${source.name} has no key, so its changes cannot be found. Mark the key fields with "key": true, or use full requests.`,
  );
}

async function snapshotSource({ db }: Queues, extractor: Extractor, job: RequestJob): Promise<Pointer> {
  const { source, request, predicate } = job;
  const { head } = await readQueueEnds(db.sql, source);
  const query = { predicate, columns: source.project(request.fields), packageSize: request.package_size };
  const rows = readSource(db.sql, { source, extractor, caller: job }, query);
  await snapshotRows(db.sql, { ...job, predicate: undefined, onProgress: () => {} }, rows, head.tsn);
  return head;
}
