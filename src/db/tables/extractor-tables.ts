import type { Generated } from "kysely";
import type { OptionalJson } from "./queue-tables.ts";

export interface ExtractorTables {
  extractions: {
    datasource_id: number;
    lease: number;
    purpose: "realtime" | "delta" | "init";
    heartbeat_at: Date | null;
    started_at: Date;
    applied_lease: Generated<number>;
    version: number | null;
    cursor: OptionalJson<unknown>;
    details: OptionalJson<Record<string, unknown>>;
  };
  trigger_logs: { name: string; datasource: string; subject: string; connection: string };
  extracted_rows: { datasource_id: number; digest: string; delivered: number; copies: number; lease: number };
}
