import type { DataSource } from "../../model/datasource.ts";
import type { Counts } from "../../model/derive-changes.ts";
import type { Posting, PostingBatches } from "../../model/posting.ts";
import type { Queues } from "../queues.ts";
import { IdempotencyKeys } from "./idempotency-keys.ts";
import type { PostHeader } from "./shared-commits.ts";
import type { UpdateMode } from "./update-mode.ts";

export interface Post extends PostHeader {
  batches: PostingBatches;
  /** The size of the input, which decides whether the post is read ahead of the lock and shares a commit. */
  bytes: number;
}

const sharedPostBytes = 1024 * 1024;

/** Applies a post atomically. The answer comes after the commit. */
export async function post<Answer>(
  queues: Queues,
  source: DataSource,
  mode: UpdateMode<Answer>,
  { batches, bytes, ...header }: Post,
): Promise<Answer> {
  if (bytes <= sharedPostBytes) {
    const read: Posting[][] = [];
    for await (const batch of batches) read.push(batch);
    return queues.commits.add(source, mode, { ...header, postings: read.length === 1 ? read[0]! : read.flat() });
  }
  return queues.locks.run(source, async (queue) => {
    const keys = await IdempotencyKeys.load<Answer>(queue, [header.idempotencyKey]);
    const apply = (): Promise<Counts> => mode.write(queue, source, (writer) => writer.apply(batches, header.numbering));
    const result = await keys.once(header.idempotencyKey, async () => mode.answer(queue, await apply()));
    await keys.save();
    return result;
  });
}
