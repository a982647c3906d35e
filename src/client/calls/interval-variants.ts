import type { Page } from "../../rest/contract/common.ts";
import type { IntervalVariant, NewIntervalVariant } from "../../rest/contract/mass-runs.ts";
import type { PageQuery } from "../pages.ts";
import { type CallOptions, route } from "../transport.ts";
import { Topic } from "./topic.ts";

export class IntervalVariantCalls extends Topic {
  list(query: PageQuery = {}, options?: CallOptions): Promise<Page<IntervalVariant>> {
    return this.http.call("GET", "/v1/interval-variants", { ...options, query });
  }

  get(name: string, options?: CallOptions): Promise<IntervalVariant> {
    return this.http.call("GET", route`/v1/interval-variants/${name}`, options);
  }

  put(name: string, variant: NewIntervalVariant, options?: CallOptions): Promise<IntervalVariant> {
    return this.http.call("PUT", route`/v1/interval-variants/${name}`, { ...options, json: variant });
  }

  delete(name: string, options?: CallOptions): Promise<void> {
    return this.http.call("DELETE", route`/v1/interval-variants/${name}`, options);
  }
}
