import type { Queues } from "../queue/queues.ts";
import type { SourceConnections } from "./connections/source-connections.ts";
import type { ModuleFolder } from "./function/module-folder.ts";

/** What the operator lets sources read. */
export interface SourceLocations {
  connections: SourceConnections;
  modules: ModuleFolder;
  /** The only folder that file sources may read. */
  filesFolder?: string | undefined;
}

/** What every kind of source may use. */
export type Sources = SourceLocations & Pick<Queues, "db" | "clock" | "log" | "catalog" | "locks" | "background">;
