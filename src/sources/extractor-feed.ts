import type { DataSource } from "../model/datasource.ts";
import type { Pointer } from "../model/pointer.ts";
import type { RequestMode } from "../model/request.ts";
import { readQueueEnds } from "../queue/queue-locks.ts";
import type { Feed, RequestJob } from "../queue/requests/feed.ts";
import { snapshotRows } from "../queue/snapshots.ts";
import type { Extractor } from "./extractor.ts";
import { requireDelta } from "./kinds.ts";
import { readSource } from "./read-source.ts";
import { refresh } from "./refresh.ts";
import type { Sources } from "./sources.ts";

/** Inits and deltas go through the write path. A full request reads the source itself, and leaves the state alone. */
export function extractorFeed(queues: Sources, source: DataSource, extractor: Extractor, mode: RequestMode): Feed {
  if (mode === "full") return { snapshot: (job) => snapshotSource(queues, extractor, job) };
  requireDelta(source);
  return { refresh: (job) => refresh(queues, { source, extractor, context: job }, mode) };
}

async function snapshotSource({ db }: Sources, extractor: Extractor, job: RequestJob): Promise<Pointer> {
  const { source, request, predicate } = job;
  const { head } = await readQueueEnds(db.sql, source);
  const query = { predicate, columns: source.project(request.fields), packageSize: request.package_size };
  const rows = readSource(db.sql, { source, extractor, context: job }, query);
  await snapshotRows(db.sql, { ...job, predicate: undefined, onProgress: () => {} }, rows, head.tsn);
  return head;
}
