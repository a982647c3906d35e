import type { Line } from "../../../core/types/line.ts";

/** A part of a read. `after` is the last key that is done, so a read that was killed goes on where it was. */
export type Step =
  /** Gives the stored rows the constant defaults of new columns. It reads nothing from the source. */
  | { do: "fill"; patch: Line; after: string | null }
  /** Reads the table in chunks of its key. A table that cannot be read so takes the step "snapshot" instead. */
  | { do: "scan"; after: string[] | null }
  /** Looks the stored keys up in the table, and deletes those that it lacks. */
  | { do: "sweep"; after: string | null }
  /** Reads the table under one snapshot, and sweeps it too. What it has read so far is counted under `pass`. */
  | { do: "snapshot"; pass?: number }
  /** Reads the rows in `log_rereads` by their key. */
  | { do: "reread" };

export type TableState =
  /** It must be described and published before its changes in the log can count. They are skipped. */
  | { name: "preparing" }
  /** Its first read, or its healing. Its changes are stored meanwhile, but the queue still lacks others. */
  | { name: "reading"; steps: Step[] }
  /** The queue has every change up to the capture's position. */
  | { name: "live" }
  /** Live, and being compared for what the log cannot show. */
  | { name: "comparing"; steps: Step[] }
  /** It is tried again later: from these steps, or else from "preparing". */
  | { name: "failed"; steps?: Step[] };

/** No request may end while one of its tables is in another state than these. */
export const soundStates: TableState["name"][] = ["live", "comparing"];

export const firstRead: Step[] = [{ do: "scan", after: null }, { do: "reread" }];
export const comparison: Step[] = [{ do: "scan", after: null }, { do: "sweep", after: null }, { do: "reread" }];

export function stepsOf(state: TableState): Step[] {
  return ("steps" in state && state.steps) || [];
}

export function takesChanges(state: TableState): boolean {
  return state.name === "live" || stepsOf(state).length > 0;
}

/** Any stored row may be missing or outdated, so none can supply the values that an update leaves out. */
export function mayLackRows(state: TableState): boolean {
  return state.name !== "comparing" && stepsOf(state).some((step) => step.do === "scan" || step.do === "snapshot");
}

/** The state once a read has only these steps left. */
export function withSteps({ name }: TableState, steps: Step[]): TableState {
  if (steps.length === 0) return { name: "live" };
  return { name: name === "comparing" ? name : "reading", steps };
}

export interface Occasions {
  /** Its pause after the last read or failure is over, or a request waits for it. */
  mayRetry: boolean;
  /** A day has passed, or it has been written to in ways that the log lacks. */
  needsComparison: boolean;
}

export type Task = "prepare" | "read" | "compare";

/** What a table needs next, besides its changes from the log. */
export function nextTask(state: TableState, { mayRetry, needsComparison }: Occasions): Task | undefined {
  switch (state.name) {
    case "preparing":
      return "prepare";
    case "reading":
    case "comparing":
      return "read";
    case "live":
      return needsComparison ? "compare" : undefined;
    case "failed":
      if (!mayRetry) return undefined;
      return state.steps ? "read" : "prepare";
  }
}
