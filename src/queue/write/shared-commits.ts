import type { DataSource } from "../../model/datasource.ts";
import type { Counts } from "../../model/derive-changes.ts";
import type { Posting } from "../../model/posting.ts";
import type { Numbering } from "../../model/row-errors.ts";
import { formatTsn } from "../../model/tsn.ts";
import type { LockedQueue, QueueLocks } from "../queue-locks.ts";
import { type IdempotencyKey, IdempotencyKeys } from "./idempotency-keys.ts";
import { writeToQueue } from "./queue-writer.ts";

export interface PostHeader {
  numbering: Numbering;
  idempotencyKey?: IdempotencyKey | undefined;
}

export interface PostResult extends Counts {
  tsn: string;
}

interface SmallPost extends PostHeader {
  postings: Posting[];
}

interface Group {
  posts: SmallPost[];
  postings: number;
  outcomes: Promise<PromiseSettledResult<PostResult>[]>;
}

const mostPosts = 1000;
const mostPostings = 10_000;

export function postResult(queue: LockedQueue, counts: Counts): PostResult {
  return { tsn: formatTsn(queue.tsn), ...counts };
}

/** Small posts that arrive while their queue is busy go into one transaction, in order of arrival. */
export class SharedCommits {
  readonly #locks: QueueLocks;
  readonly #open = new Map<DataSource, Group>();

  constructor(locks: QueueLocks) {
    this.#locks = locks;
  }

  async add(source: DataSource, post: SmallPost): Promise<PostResult> {
    const group = this.#open.get(source) ?? this.#start(source);
    const place = group.posts.push(post) - 1;
    group.postings += post.postings.length;
    if (group.posts.length >= mostPosts || group.postings >= mostPostings) this.#open.delete(source);
    const outcome = (await group.outcomes)[place]!;
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  }

  #start(source: DataSource): Group {
    const posts: SmallPost[] = [];
    const close = (): unknown => this.#open.get(source)?.posts === posts && this.#open.delete(source);
    const outcomes = this.#locks
      .run(source, (queue) => {
        close();
        return commitTogether(queue, source, posts);
      })
      .finally(close);
    const group = { posts, postings: 0, outcomes };
    this.#open.set(source, group);
    return group;
  }
}

async function commitTogether(queue: LockedQueue, source: DataSource, posts: SmallPost[]): Group["outcomes"] {
  const given = posts.map((post) => post.idempotencyKey);
  const keys = await IdempotencyKeys.load<PostResult>(queue, given);
  const outcomes: PromiseSettledResult<PostResult>[] = [];
  await writeToQueue(queue, source, async (writer) => {
    await writer.lookUp(posts.length === 1 ? posts[0]!.postings : posts.flatMap(({ postings }) => postings));
    for (const { postings, numbering, idempotencyKey } of posts) {
      const staged = keys.once(idempotencyKey, () => postResult(queue, writer.stage(postings, numbering)));
      outcomes.push(...(await Promise.allSettled([staged])));
    }
    await writer.flush();
  });
  await keys.save();
  return outcomes;
}
