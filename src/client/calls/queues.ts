import type { Page } from "../../rest/contract/common.ts";
import type { Queue, Unit } from "../../rest/contract/queues.ts";
import type { NameQuery, PageQuery } from "../pages.ts";
import { type CallOptions, route } from "../transport.ts";
import { Topic } from "./topic.ts";

export class QueueCalls extends Topic {
  list(query: NameQuery = {}, options?: CallOptions): Promise<Page<Queue>> {
    return this.http.call("GET", "/v1/queues", { ...options, query });
  }

  get(name: string, options?: CallOptions): Promise<Queue> {
    return this.http.call("GET", route`/v1/queues/${name}`, options);
  }

  /** Oldest first. */
  units(name: string, query: PageQuery = {}, options?: CallOptions): Promise<Page<Unit>> {
    return this.http.call("GET", route`/v1/queues/${name}/units`, { ...options, query });
  }
}
