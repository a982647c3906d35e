import type { QueueTables } from "./tables/queue-tables.ts";
import type { UserTables } from "./tables/user-tables.ts";

export interface Tables extends UserTables, QueueTables {}
