import type { DataSource } from "../model/datasource.ts";
import type { RequestMode } from "../model/request.ts";
import type { Feed } from "../queue/requests/feed.ts";
import type { Extractor } from "./extractor.ts";
import { snapshotSource } from "./full-request.ts";
import { requireDelta } from "./kinds.ts";
import { refresh } from "./refresh.ts";
import type { Sources } from "./sources.ts";

/** Inits and deltas go through the write path. */
export function extractorFeed(queues: Sources, source: DataSource, extractor: Extractor, mode: RequestMode): Feed {
  if (mode === "full")
    return {
      snapshot: (job) =>
        snapshotSource(queues, { source, extractor, context: job }, job, {
          predicate: job.predicate,
          columns: source.project(job.request.fields),
          packageSize: job.request.package_size,
        }),
    };
  requireDelta(source);
  return { refresh: (job) => refresh(queues, { source, extractor, context: job }, mode) };
}
