import type { Pointer } from "../../model/pointer.ts";
import type { RequestLogEntry } from "../../model/request.ts";
import type { Filter } from "../../model/selection.ts";
import type { LockedQueue } from "../queue-locks.ts";
import type { SnapshotTarget } from "../snapshots.ts";
import type { RequestRow } from "./request-table.ts";

/** A request while it is being built. */
export interface RequestJob extends SnapshotTarget {
  request: RequestRow;
  /** Adds to the log that is kept on the request. */
  log(level: RequestLogEntry["level"], message: string): void;
  /** Facts about where the rows came from, which the request shows. */
  details: Record<string, unknown>;
}

/** What a source does for a request beyond what the queue does itself. If a later step throws, the request fails. */
export interface Feed {
  /** May refuse the request before it is stored. */
  admit?: ((queue: LockedQueue, filter: Filter | null) => Promise<void>) | undefined;
  /** Brings state and queue up to date, before the request's range is fixed. */
  refresh?: ((job: RequestJob) => Promise<void>) | undefined;
  /** Stores the rows of an init or full request in place of the state's, and gives the queue position they belong to. */
  snapshot?: ((job: RequestJob) => Promise<Pointer>) | undefined;
  /** Known before the request starts. */
  details?: Record<string, unknown> | undefined;
}
