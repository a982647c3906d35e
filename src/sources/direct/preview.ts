import type { DataSource } from "../../model/datasource.ts";
import { hasCode, OdpError } from "../../model/errors.ts";
import type { Posting } from "../../model/posting.ts";
import type { RequestLogEntry } from "../../model/request.ts";
import type { RowError } from "../../model/row-errors.ts";
import type { Queues } from "../../queue/queues.ts";
import { requestLog } from "../../queue/requests/request-log.ts";
import { spoolChecked } from "../compare/compare-rows.ts";
import { type Extractor, quietContext } from "../extractor.ts";
import { type RowQuery, selectedRows } from "../read-source.ts";
import { asCreates } from "../spool-postings.ts";

export interface PreviewOptions extends Pick<RowQuery, "predicate" | "columns"> {
  /** Selected rows to pass over before the first call that counts. */
  skip: number;
  packageSize: number;
  calls: number;
  signal: AbortSignal;
}

interface PreviewReport {
  calls: { rows: number; milliseconds: number }[];
  /** False if the source may have more rows than the calls fetched. */
  complete: boolean;
  milliseconds: number;
  log: RequestLogEntry[];
  errors: RowError[];
}

export interface Preview {
  /** As creates. */
  rows: Buffer;
  report: PreviewReport;
}

/** A preview is held in memory, so it ends early once its rows are this long. */
const mostCharacters = 32 * 1024 * 1024;

const lengthOf = (postings: Posting[]): number => postings.reduce((sum, { line }) => sum + line.length, 0);

/** The extractor checker. It takes no lease and stores nothing. Bad rows are listed, and any other failure is thrown with the log. */
export async function preview(
  { db, clock }: Pick<Queues, "db" | "clock">,
  source: DataSource,
  extractor: Extractor,
  { signal, skip, calls: mostCalls, ...query }: PreviewOptions,
): Promise<Preview> {
  const { entries, log } = requestLog(clock);
  const context = { ...quietContext(signal), log };
  const report: PreviewReport = { calls: [], complete: true, milliseconds: 0, log: entries, errors: [] };
  const started = performance.now();
  let [shown, characters]: [Posting[], number] = [[], 0];
  const isFull = (): boolean => report.calls.length === mostCalls || characters >= mostCharacters;

  async function* called(): AsyncGenerator<Posting[]> {
    const batches = after(skip, selectedRows({ source, extractor, context }, query));
    let since = started;
    for await (const postings of extractor.hasOwnPackages ? batches : inPackages(batches, query.packageSize)) {
      if (isFull()) report.complete = false;
      else {
        report.calls.push({ rows: postings.length, milliseconds: elapsed(since) });
        shown = shown.concat(postings);
        characters += lengthOf(postings);
      }
      yield postings;
      since = performance.now();
      if (!isFull() || extractor.checksAtEnd) continue;
      report.complete = false;
      return;
    }
  }

  try {
    await (await spoolChecked(db.sql, { source, extractor, context }, called())).close();
    if (source.keyed) shown = [...new Map(shown.map((posting) => [posting.key, posting])).values()];
  } catch (error) {
    if (hasCode(error, "invalid-rows")) report.errors = error.extensions.errors as RowError[];
    else if (!(error instanceof OdpError)) throw error;
    else throw new OdpError(error.code, error.message, { ...error.extensions, log: entries, calls: report.calls });
  }
  return { rows: asCreates(shown), report: { ...context.details, ...report, milliseconds: elapsed(started) } };
}

export function elapsed(since: number): number {
  return Math.round((performance.now() - since) * 10) / 10;
}

async function* after(skip: number, batches: AsyncIterable<Posting[]>): AsyncGenerator<Posting[]> {
  let left = skip;
  for await (const postings of batches) {
    if (left === 0 || postings.length > left) yield postings.slice(left);
    left = Math.max(0, left - postings.length);
  }
}

async function* inPackages(batches: AsyncIterable<Posting[]>, size: number): AsyncGenerator<Posting[]> {
  let pending: Posting[] = [];
  try {
    for await (const postings of batches) {
      pending = pending.concat(postings);
      while (pending.length >= size) yield pending.splice(0, size);
      if (lengthOf(pending) >= mostCharacters) yield pending.splice(0);
    }
  } catch (error) {
    // The rows that are right are shown beside the errors.
    if (pending.length > 0 && hasCode(error, "invalid-rows")) yield pending;
    throw error;
  }
  if (pending.length > 0) yield pending;
}
