import type { Extractor } from "../extractors/extractor.ts";
import type { DataSource } from "../model/datasource.ts";
import type { Provider } from "./provider.ts";

/** How a pulled source is read. A push source has no extractor. */
export function extractorFor(_provider: Provider, source: DataSource): Extractor | undefined {
  switch (source.definition.source.kind) {
    case "push":
      return undefined;
  }
}
