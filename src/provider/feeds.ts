import { setupFeed } from "../logistics/setup/setup-feed.ts";
import { usesSetupTable } from "../logistics/setup/setup-table.ts";
import type { DataSource } from "../model/datasource.ts";
import type { RequestMode } from "../model/request.ts";
import type { Feed } from "../queue/requests/feed.ts";
import { extractorFeed } from "../sources/extractor-feed.ts";
import { extractorFor } from "./extractors.ts";
import type { Provider } from "./provider.ts";

/** What a DataSource's kind of source adds to a request. Rows of a push source are already in the queue. */
export function feedFor(provider: Provider, source: DataSource, mode: RequestMode): Feed {
  if (mode !== "delta" && usesSetupTable(source)) return setupFeed(provider.queues, source);
  const extractor = extractorFor(provider, source);
  return extractor ? extractorFeed(provider.sources, source, extractor, mode) : {};
}
