import type { Page } from "../../rest/contract/common.ts";
import type { Change, History, HistoryRange } from "../../rest/contract/monitoring.ts";
import type { Queue, QueueSort, Unit } from "../../rest/contract/queues.ts";
import type { Bounds, NameQuery, PageQuery, UnitQuery } from "../pages.ts";
import type { RowFormat } from "../read-rows.ts";
import { type CallOptions, route } from "../transport.ts";
import { Topic } from "./topic.ts";

export interface QueueQuery extends NameQuery {
  sort?: QueueSort | undefined;
  /** Only queues with a flagged subscription. */
  flagged?: boolean | undefined;
}

export class QueueCalls extends Topic {
  list(query: QueueQuery = {}, options?: CallOptions): Promise<Page<Queue>> {
    return this.http.call("GET", "/v1/queues", { ...options, query });
  }

  get(name: string, options?: CallOptions): Promise<Queue> {
    return this.http.call("GET", route`/v1/queues/${name}`, options);
  }

  /** Posted and pending rows over time. */
  history(name: string, range?: HistoryRange, options?: CallOptions): Promise<History> {
    return this.http.call("GET", route`/v1/queues/${name}/history`, { ...options, query: { range } });
  }

  /** Stored changes with their before and after images. */
  changes(name: string, query: PageQuery & Bounds = {}, options?: CallOptions): Promise<Page<Change>> {
    return this.http.call("GET", route`/v1/queues/${name}/changes`, { ...options, query });
  }

  /** Stored changes as a delta would deliver them, as a response to stream from. */
  streamRows(name: string, query: Bounds & { format?: RowFormat } = {}, options?: CallOptions): Promise<Response> {
    return this.http.send("GET", route`/v1/queues/${name}/rows`, { ...options, query });
  }

  units(name: string, query: UnitQuery = {}, options?: CallOptions): Promise<Page<Unit>> {
    return this.http.call("GET", route`/v1/queues/${name}/units`, { ...options, query });
  }
}
