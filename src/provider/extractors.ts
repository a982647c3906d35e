import type { DataSource } from "../model/datasource.ts";
import type { Extractor } from "../sources/extractor.ts";
import * as kinds from "../sources/kinds.ts";
import type { Provider } from "./provider.ts";

export function extractorFor({ sources }: Provider, source: DataSource): Extractor | undefined {
  return kinds.extractorFor(sources, source);
}
