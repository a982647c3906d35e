import type { SetupFill, SetupTable } from "../../rest/contract/logistics.ts";
import { type CallOptions, route } from "../transport.ts";
import { Topic } from "./topic.ts";

export class SetupTableCalls extends Topic {
  get(name: string, options?: CallOptions): Promise<SetupTable> {
    return this.http.call("GET", route`/v1/datasources/${name}/setup-table`, options);
  }

  /** It replaces what was there. */
  fill(name: string, fill: SetupFill = {}, options?: CallOptions): Promise<SetupTable> {
    return this.http.call("PUT", route`/v1/datasources/${name}/setup-table`, { ...options, json: fill });
  }

  empty(name: string, options?: CallOptions): Promise<void> {
    return this.http.call("DELETE", route`/v1/datasources/${name}/setup-table`, { ...options, repeatable: true });
  }
}
