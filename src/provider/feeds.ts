import type { DataSource } from "../model/datasource.ts";
import type { RequestMode } from "../model/request.ts";
import type { Feed } from "../queue/requests/feed.ts";
import type { Provider } from "./provider.ts";

/** What a DataSource's kind of source adds to a request. Rows of a push source are already in the queue. */
export function feedFor(_provider: Provider, _source: DataSource, _mode: RequestMode): Feed {
  return {};
}
