import type { ExtractorTables } from "./tables/extractor-tables.ts";
import type { QueueTables } from "./tables/queue-tables.ts";
import type { UserTables } from "./tables/user-tables.ts";

export interface Tables extends ExtractorTables, UserTables, QueueTables {}
