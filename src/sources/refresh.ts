import { withHeartbeat } from "../db/heartbeat.ts";
import type { DataSource } from "../model/datasource.ts";
import { addCounts, type Counts } from "../model/derive-changes.ts";
import { carriesDeletes } from "../model/images.ts";
import type { Posting } from "../model/posting.ts";
import type { LockedQueue } from "../queue/queue-locks.ts";
import { writeToQueue } from "../queue/write/queue-writer.ts";
import { missingKeys } from "./compare/missing-keys.ts";
import { withoutRepeats } from "./compare/repeated-keys.ts";
import { unseenRows } from "./compare/unseen-rows.ts";
import {
  commitLease,
  type Lease,
  leaseLost,
  leaseOrShare,
  type Purpose,
  releaseLease,
  renewLease,
} from "./extraction-lease.ts";
import type { Extractor, ExtractResult, ReadContext } from "./extractor.ts";
import type { Sources } from "./sources.ts";
import { type SpooledPostings, spoolPostings } from "./spool-postings.ts";

/** One read of one source. */
export interface Extraction {
  source: DataSource;
  extractor: Extractor;
  context: ReadContext;
}

interface StoredCursor {
  own: unknown;
  /** How many fields the first extraction read. See `unseenRows`. */
  width: number;
}

/** Brings state and queue up to date with the source. Requests that ask while one of them extracts share its work. */
export async function refresh(
  sources: Sources,
  extraction: Extraction,
  purpose: Exclude<Purpose, "realtime">,
): Promise<void> {
  const { source, extractor, context } = extraction;
  // The daemon is nearly always reading, and may have begun before the change that this caller has just made.
  const serves = (other: Purpose): boolean =>
    other !== "realtime" && (!startsAnew(extraction, purpose) || other === "init");
  const { lease, shared } = await leaseOrShare(sources, source, { purpose, serves, signal: context.signal });
  if (!shared) return extractUnder(sources, { source, extractor, context }, lease);
  Object.assign(context.details, lease.details);
  context.log("info", "Shared the extraction that another request had started.");
}

/** Reads the source into a spool, and then applies rows and cursor in one transaction. */
export async function extractUnder(sources: Sources, extraction: Extraction, lease: Lease): Promise<void> {
  const db = sources.db.sql;
  const lost = new AbortController();
  const context = { ...extraction.context, signal: AbortSignal.any([extraction.context.signal, lost.signal]) };
  const beat = async (): Promise<unknown> => (await renewLease(db, lease)) || lost.abort(leaseLost());
  let result: ExtractResult<unknown>;
  try {
    result = await withHeartbeat(beat, () => readAndApply(sources, { ...extraction, context }, lease));
  } catch (error) {
    // A lease that cannot be released goes stale.
    await releaseLease(db, lease).catch(() => {});
    throw error;
  }
  await result.afterCommit?.().catch((error) => context.log("warning", error.message));
}

function startsAnew({ source, extractor }: Extraction, purpose: Purpose): boolean {
  return source.keyed && purpose === "init" && extractor.incremental === true;
}

async function readAndApply(sources: Sources, extraction: Extraction, lease: Lease): Promise<ExtractResult<unknown>> {
  const { source, extractor, context } = extraction;
  // With a key, reading everything again is always right: the state tells what differs under the new definition.
  const outdated = (source.keyed && lease.version !== source.version) || startsAnew(extraction, lease.purpose);
  const stored = outdated ? null : (lease.cursor as StoredCursor | null);
  const width = stored?.width ?? source.slots.length;
  let result!: ExtractResult<unknown>;
  const extracted = async function* (): AsyncGenerator<Posting[]> {
    result = yield* extractor.extract(stored?.own, context);
  };

  const spooled = await spoolPostings(extracted(), context);
  try {
    const read = await withoutRepeats(sources.db.sql, source, spooled, extractor);
    const counts = await sources.locks.run(source, async (queue) => {
      const counts = await apply(queue, extraction, read, { lease, width, complete: result.complete });
      const cursor: StoredCursor = { own: result.cursor, width };
      await commitLease(queue.trx, lease, { version: source.version, cursor, details: context.details });
      return counts;
    });
    report(extraction, counts);
    return result;
  } finally {
    await spooled.close();
  }
}

function apply(
  queue: LockedQueue,
  { source, extractor: { numbering } }: Extraction,
  read: SpooledPostings,
  { lease, width, complete }: { lease: Lease; width: number; complete: boolean },
): Promise<Counts> {
  return writeToQueue(queue, source, async (writer) => {
    if (!source.keyed) return writer.apply(unseenRows(queue.trx, lease, read.batches(), width), numbering);
    const counts = await writer.apply(read.batches(), numbering);
    if (complete) addCounts(counts, await writer.apply(missingKeys(queue.trx, source, read), numbering));
    return counts;
  });
}

function report({ source, context }: Extraction, counts: Counts): void {
  const { created, updated, deleted, unchanged } = counts;
  context.details.extracted = counts;
  context.log(
    "info",
    `Extracted ${created} new, ${updated} changed, ${deleted} deleted and ${unchanged} unchanged rows.`,
  );
  if (deleted === 0 || carriesDeletes(source.process)) return;
  const { deltaProcess } = source.definition;
  context.log(
    "warning",
    `${deleted} rows left the source. ${deltaProcess} has no deletes, so subscribers keep them; AIMD has.`,
  );
}
