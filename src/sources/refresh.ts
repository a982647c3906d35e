import { withHeartbeat } from "../db/heartbeat.ts";
import type { DataSource } from "../model/datasource.ts";
import { addCounts, type Counts } from "../model/derive-changes.ts";
import { carriesDeletes } from "../model/images.ts";
import type { Posting } from "../model/posting.ts";
import type { LockedQueue } from "../queue/queue-locks.ts";
import type { Queues } from "../queue/queues.ts";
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
import type { Caller, Extractor, Outcome } from "./extractor.ts";
import { type SpooledPostings, spoolPostings } from "./spool-postings.ts";

export interface Pull {
  source: DataSource;
  extractor: Extractor;
  caller: Caller;
}

interface StoredCursor {
  own: unknown;
  /** How many fields the first extraction read. See `unseenRows`. */
  width: number;
}

/** Brings state and queue up to date with the source. Requests that ask while one of them extracts share its work. */
export async function refresh(queues: Queues, pull: Pull, purpose: Exclude<Purpose, "realtime">): Promise<void> {
  const { source, extractor, caller } = pull;
  // The daemon is nearly always reading, and may have begun before the change that this caller has just made.
  const serves = (other: Purpose): boolean => other !== "realtime" && (!startsAnew(pull, purpose) || other === "init");
  const { lease, shared } = await leaseOrShare(queues, source, { purpose, serves, signal: caller.signal });
  if (!shared) return extractUnder(queues, { source, extractor, caller }, lease);
  Object.assign(caller.details, lease.details);
  caller.log("info", "Shared the extraction that another request had started.");
}

/** Reads the source into a spool, and then applies rows and cursor in one transaction. */
export async function extractUnder(queues: Queues, pull: Pull, lease: Lease): Promise<void> {
  const db = queues.db.sql;
  const lost = new AbortController();
  const caller = { ...pull.caller, signal: AbortSignal.any([pull.caller.signal, lost.signal]) };
  const beat = async (): Promise<unknown> => (await renewLease(db, lease)) || lost.abort(leaseLost());
  let outcome: Outcome<unknown>;
  try {
    outcome = await withHeartbeat(beat, () => readAndApply(queues, { ...pull, caller }, lease));
  } catch (error) {
    // A lease that cannot be released goes stale.
    await releaseLease(db, lease).catch(() => {});
    throw error;
  }
  await outcome.afterCommit?.().catch((error) => caller.log("warning", error.message));
}

function startsAnew({ source, extractor }: Pull, purpose: Purpose): boolean {
  return source.keyed && purpose === "init" && extractor.initReadsAll === true;
}

async function readAndApply(queues: Queues, pull: Pull, lease: Lease): Promise<Outcome<unknown>> {
  const { source, extractor, caller } = pull;
  // With a key, reading everything again is always right: the state tells what differs under the new definition.
  const outdated = (source.keyed && lease.version !== source.version) || startsAnew(pull, lease.purpose);
  const stored = outdated ? null : (lease.cursor as StoredCursor | null);
  const width = stored?.width ?? source.slots.length;
  let outcome!: Outcome<unknown>;
  const extracted = async function* (): AsyncGenerator<Posting[]> {
    outcome = yield* extractor.extract(stored?.own, caller);
  };

  const spooled = await spoolPostings(extracted(), caller);
  try {
    const read = await withoutRepeats(queues.db.sql, source, spooled, extractor);
    const counts = await queues.locks.run(source, async (queue) => {
      const counts = await apply(queue, pull, read, { lease, width, complete: outcome.complete });
      const cursor: StoredCursor = { own: outcome.cursor, width };
      await commitLease(queue.trx, lease, { version: source.version, cursor, details: caller.details });
      return counts;
    });
    report(pull, counts);
    return outcome;
  } finally {
    await spooled.close();
  }
}

function apply(
  queue: LockedQueue,
  { source, extractor: { numbering } }: Pull,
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

function report({ source, caller }: Pull, counts: Counts): void {
  const { created, updated, deleted, unchanged } = counts;
  caller.details.extracted = counts;
  caller.log(
    "info",
    `Extracted ${created} new, ${updated} changed, ${deleted} deleted and ${unchanged} unchanged rows.`,
  );
  if (deleted === 0 || carriesDeletes(source.process)) return;
  const { deltaProcess } = source.definition;
  caller.log(
    "warning",
    `${deleted} rows left the source. ${deltaProcess} has no deletes, so subscribers keep them; AIMD has.`,
  );
}
