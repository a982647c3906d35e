import type { QueueTables } from "./tables/queue-tables.ts";

export interface Tables extends QueueTables {}
