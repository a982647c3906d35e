import { ConnectionError, isProblem, isTransient } from "../client/client.ts";
import { hasCode } from "../core/model/errors.ts";

/**
 * What follows from an error.
 * - "again": somebody else got in the way, at the provider or in the target. The round is repeated.
 * - "outage": the provider, the target or the log of a source is away. A follower waits for it.
 * - "row": the target rejects a row. That goes to the error stack, or else fails its table.
 * - "table": one transfer cannot go on. It is left out, or else the round waits for it.
 * - "run": no transfer can go on.
 */
export type Blame = "again" | "outage" | "row" | "table" | "run";

const blameByState: [RegExp, Blame][] = [
  // A deadlock, or a lock that was not granted in time.
  [/^(40|55P03)/, "again"],
  // The lock table is full.
  [/^53200/, "run"],
  // A lost connection, a full disk, a shutdown, or a server that has become a standby.
  [/^(08|53|57P|25006)/, "outage"],
  // Bad data, a violated constraint or check option, a value too large for an index, and what a trigger raises.
  [/^(22|23|44|54000|P0)/, "row"],
];

export function blameFor(error: unknown): Blame {
  const state = sqlStateOf(error);
  if (state) return blameByState.find(([states]) => states.test(state))?.[1] ?? "table";
  // A composite request that fails with one of these names a member, but its cause concerns all.
  const outages = ["lease-held", "database-unavailable", "source-unavailable", "shutting-down"] as const;
  if (isTransient(error) || isProblem(error, ...outages) || hasCode(error, "database-unavailable")) return "outage";
  const interferences = ["wrong-status", "definition-changed"] as const;
  if (isProblem(error, "not-found", ...interferences) || interferences.some((code) => hasCode(error, code)))
    return "again";
  if ((error as Error).name === "AbortError" || error instanceof ConnectionError || isProblem(error, "unauthorized"))
    return "run";
  return hasCode(error, "invalid-rows") ? "row" : "table";
}

/** Whether an error may pass without anybody's help, so that a follower tries again rather than end. */
export function mayPass(error: unknown): boolean {
  const blame = blameFor(error);
  // A statement that was cancelled, or took too long this time.
  return blame === "outage" || (blame === "again" && !isProblem(error, "not-found")) || sqlStateOf(error) === "57014";
}

/** Whether a row was rejected for the sake of other rows, so that it may pass together with them. */
export function clashOf(error: unknown): "unique" | "reference" | undefined {
  const state = sqlStateOf(error);
  if (state === "23505" || state === "23P01") return "unique";
  return state === "23503" || state === "23001" ? "reference" : undefined;
}

/** Of an error of the target's database, or of one that has it as its cause. */
export function sqlStateOf(error: unknown): string | undefined {
  const { severity, code, cause } = (error ?? {}) as { severity?: string; code?: string; cause?: unknown };
  return severity ? code : cause ? sqlStateOf(cause) : undefined;
}

/** Collects the failures of single transfers, so that the round can be repeated without them, or wait for them. */
export class TransferFailures extends Error {
  readonly byDataSource = new Map<string, Error>();
  /** Whether the failures were in reading a source, and so may pass by themselves. Others mostly need an operator. */
  readonly atSource: boolean;

  constructor({ atSource = false } = {}) {
    super("Some transfers failed.");
    this.atSource = atSource;
  }

  /** Runs one transfer's work. A failure that is its own is recorded, and gives undefined. Any other is thrown. */
  async collect<Result>(datasource: string, work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      this.add(datasource, error);
      return undefined;
    }
  }

  add(datasource: string, error: unknown): this {
    if (!["table", "row"].includes(blameFor(error))) throw error;
    this.byDataSource.set(datasource, error as Error);
    return this;
  }

  throwIfAny(): void {
    if (this.byDataSource.size > 0) throw this;
  }

  get first(): Error {
    return this.byDataSource.values().next().value!;
  }
}
