import type { DataSource } from "../model/datasource.ts";
import type { Predicate } from "../model/predicate.ts";
import { deliverChanges } from "./deliver-changes.ts";
import type { ChangeStream } from "./render-changes.ts";

/** Some of the rows that match, by their places in the source's order. */
export interface Window {
  predicate?: Predicate | undefined;
  skip?: number | undefined;
  limit?: number | undefined;
  /** Whether to go on past the limit, and count all rows that match. */
  counts?: boolean | undefined;
  signal: AbortSignal;
}

export interface Tally {
  matched: number;
  kept: number;
}

const markBytes = 1;

/** Takes creates, and gives those in the window. It reads no further than it must. */
export async function* selectRows(
  creates: ChangeStream,
  source: DataSource,
  window: Window,
  tally: Tally = { matched: 0, kept: 0 },
): AsyncGenerator<Buffer> {
  const { predicate, skip = 0, limit = Infinity, counts, signal } = window;
  const selected: Buffer[] = [];
  const collect = deliverChanges(
    { source, mode: "full", columns: source.transferred, predicate },
    (bytes, start, end) => {
      if (++tally.matched <= skip || tally.kept >= limit) return;
      tally.kept++;
      selected.push(bytes.subarray(start - markBytes, end + 1));
    },
  );
  for await (const run of creates) {
    signal.throwIfAborted();
    collect(run);
    if (selected.length > 0) yield Buffer.concat(selected.splice(0));
    if (tally.kept >= limit && !counts) return;
  }
}
