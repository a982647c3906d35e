/** SAP's generic delta. The safety intervals count seconds, days or numbers, as the field does. */
export interface FieldDelta {
  method: "field";
  field: string;
  /** Holds back the newest values. */
  upperSafetyInterval?: number;
  /** Reads again from before the pointer. */
  lowerSafetyInterval?: number;
  /** How long after taking its value a transaction may commit and still be seen. */
  lateCommitSeconds?: number;
}

/** Whether the daemon extracts it without being asked, and how often. */
type Realtime = boolean | { intervalSeconds: number };

export interface TableSource {
  kind: "table";
  connection: string;
  /** Or a view. A source has either this or a query. */
  table?: string;
  query?: string;
  delta?: { method: "compare" } | FieldDelta | { method: "trigger" };
  realtime?: Realtime;
}

export interface FunctionSource {
  kind: "function";
  name: string;
  connection?: string;
  /** How long one call may take. */
  timeoutSeconds?: number;
  delta?: { method: "compare" } | FieldDelta;
  realtime?: Realtime;
}

export const extractorDefaults = { lateCommitSeconds: 1800, intervalSeconds: 15, timeoutSeconds: 60 } as const;
