import type { Column } from "../model/datasource.ts";
import type { Posting } from "../model/posting.ts";
import type { Predicate } from "../model/predicate.ts";
import type { RequestLogEntry } from "../model/request.ts";
import type { Numbering } from "../model/row-errors.ts";

/** Cancels a read, and takes its log and progress. It comes from a request, a preview, a query or the daemon. */
export interface ReadContext {
  signal: AbortSignal;
  log(level: RequestLogEntry["level"], message: string): void;
  /** Facts about the source. A request shows them as `details`, and a preview as members of its own. */
  details: Record<string, unknown>;
  /** Hears how many rows were read since the last call. */
  onProgress(rows: number): void;
}

/** What a reader needs. An extractor may give more, since the selection is enforced after it. */
export interface ReadOptions {
  predicate?: Predicate | undefined;
  /** They include the key and the predicate's fields. Any other field may be left initial. */
  columns: Column[];
  packageSize: number;
}

export interface ExtractResult<Cursor> {
  /** JSON that is stored in the same transaction as the rows, and given to the next extraction. */
  cursor: Cursor;
  /** The rows were all there are, so a stored key that was not among them is deleted. */
  complete: boolean;
  /** Runs after the commit, unless the service dies first. */
  afterCommit?: (() => Promise<void>) | undefined;
}

/** What each kind of pulled source implements, for one version of one DataSource. No service connection is held while it reads. */
export interface Extractor<Cursor = unknown> {
  /** What a posting's `at` counts. */
  numbering: Numbering;
  /** Where `at` counts on through several files, this gives the file and the place in it. */
  locate?(at: number): { at: number; file?: string };
  /** Rows that share a key and are identical count as one. Otherwise any repeat of a key is refused. */
  foldsRepeats?: boolean;
  /** It reports bad rows only when its input ends, so even a preview reads to the end. */
  checksAtEnd?: boolean;
  /** Its batches are packages that a preview should show as they come. */
  hasOwnPackages?: boolean;
  /** A read from a cursor can miss changes, so an init starts without one. */
  incremental?: boolean;
  /** The rows as they are now. It changes nothing, and may be ended early. */
  read(options: ReadOptions, context: ReadContext): AsyncIterable<Posting[]>;
  /**
   * At least the rows that changed since the cursor: the write path drops those that did not. Deletes come first.
   * There is no cursor the first time, nor after the definition of a DataSource with a key has changed.
   */
  extract(cursor: Cursor | undefined, context: ReadContext): AsyncGenerator<Posting[], ExtractResult<Cursor>>;
  /** A cheap look at whether anything has changed, which lets the real-time daemon extract at once. */
  hasNews?(signal: AbortSignal): Promise<boolean>;
}

/** The part of an extractor that depends on the delta method. */
export type Delta<Cursor = unknown> = Pick<Extractor<Cursor>, "extract" | "hasNews" | "incremental">;

/** For a read whose log nobody keeps. */
export function quietContext(signal: AbortSignal): ReadContext {
  return { signal, details: {}, log: () => {}, onProgress: () => {} };
}
