import type { Extractor } from "../extractors/extractor.ts";
import { fileExtractor } from "../extractors/files/file-extractor.ts";
import { functionExtractor } from "../extractors/functions/function-extractor.ts";
import { tableExtractor } from "../extractors/tables/table-extractor.ts";
import type { DataSource } from "../model/datasource.ts";
import type { Provider } from "./provider.ts";

/** How a pulled source is read. A push source has no extractor. */
export function extractorFor(provider: Provider, source: DataSource): Extractor | undefined {
  const origin = source.definition.source;
  switch (origin.kind) {
    case "push":
      return undefined;
    case "table":
      return tableExtractor(provider.queues, provider.sources.connections, source, origin);
    case "function":
      return functionExtractor(provider.sources, provider.queues.clock, source, origin);
    case "file":
      return fileExtractor(provider.queues.db, provider.filesFolder, source, origin);
  }
}
