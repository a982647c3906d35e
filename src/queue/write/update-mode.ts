import type { DataSource } from "../../model/datasource.ts";
import { addCounts, type Counts, noCounts } from "../../model/derive-changes.ts";
import { BatchTooHeavy, type Posting, type PostingBatches } from "../../model/posting.ts";
import type { Numbering } from "../../model/row-errors.ts";
import type { LockedQueue } from "../queue-locks.ts";

/** Where a post goes, and what its producer is told. Idempotency keys and shared commits are the same for all. */
export interface UpdateMode<Answer> {
  /** Whatever `work` leaves staged is written when it ends. */
  write<Result>(queue: LockedQueue, source: DataSource, work: (writer: PostWriter) => Promise<Result>): Promise<Result>;
  answer(queue: LockedQueue, counts: Counts): Answer;
}

export abstract class PostWriter {
  /** Reads what staging these postings will need. */
  abstract lookUp(postings: Posting[]): Promise<void>;
  /** Takes all of the postings or, if it throws, none. So one post's failure leaves its neighbours whole. */
  abstract stage(postings: Posting[], numbering: Numbering): Counts;
  /** Writes what was staged, in one statement. */
  abstract flush(): Promise<void>;

  /** Applies postings in order. If it throws, the transaction must not commit. */
  async apply(batches: PostingBatches, numbering: Numbering): Promise<Counts> {
    const counts = noCounts();
    // Postgres writes one batch while the next is being read.
    let writing: Promise<void> = Promise.resolve();
    const write = async (postings: Posting[]): Promise<void> => {
      await writing;
      try {
        await this.lookUp(postings);
        addCounts(counts, this.stage(postings, numbering));
      } catch (error) {
        if (!(error instanceof BatchTooHeavy)) throw error;
        const half = postings.length >> 1;
        await write(postings.slice(0, half));
        return write(postings.slice(half));
      }
      writing = this.flush();
      writing.catch(() => {});
    };
    try {
      for await (const postings of batches) await write(postings);
    } finally {
      await writing;
    }
    return counts;
  }
}
