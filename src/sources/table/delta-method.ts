import type { DataSource } from "../../model/datasource.ts";
import type { TableSource } from "../../model/extractor-sources.ts";
import type { Delta, Extractor } from "../extractor.ts";
import type { SourceKind } from "../source-kind.ts";
import type { Sources } from "../sources.ts";

/** One way to find the changes of a table. */
export interface DeltaMethod extends Pick<SourceKind, "tearDown"> {
  /** Prepares the source database, or refuses. The DataSource is a draft, since its definition is stored afterwards. */
  install?(sources: Sources, source: DataSource, spec: TableSource): Promise<unknown>;
  delta(sources: Sources, source: DataSource, spec: TableSource, read: Extractor["read"]): Delta;
}
