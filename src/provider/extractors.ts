import type { DataSource } from "../model/datasource.ts";
import type { Extractor } from "../sources/extractor.ts";
import { fileExtractor } from "../sources/file/file-extractor.ts";
import { functionExtractor } from "../sources/function/function-extractor.ts";
import { tableExtractor } from "../sources/table/table-extractor.ts";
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
