import type { DataSource } from "../../model/datasource.ts";
import type { Posting } from "../../model/posting.ts";
import type { Numbering } from "../../model/row-errors.ts";
import type { LockedQueue, QueueLocks } from "../queue-locks.ts";
import { type IdempotencyKey, IdempotencyKeys } from "./idempotency-keys.ts";
import type { UpdateMode } from "./update-mode.ts";

export interface PostHeader {
  numbering: Numbering;
  idempotencyKey?: IdempotencyKey | undefined;
}

interface SmallPost extends PostHeader {
  postings: Posting[];
  characters: number;
}

interface Group {
  posts: SmallPost[];
  postings: number;
  characters: number;
  outcomes: Promise<PromiseSettledResult<unknown>[]>;
}

const mostPosts = 1000;
const mostPostings = 10_000;
const mostCharacters = 4 * 1024 * 1024;

/** Small posts that arrive while their queue is busy go into one transaction, in order of arrival. */
export class SharedCommits {
  readonly #locks: QueueLocks;
  readonly #open = new Map<DataSource, Group>();

  constructor(locks: QueueLocks) {
    this.#locks = locks;
  }

  /** A version of a DataSource has one update mode, so the posts of a group agree on it. */
  async add<Answer>(source: DataSource, mode: UpdateMode<Answer>, post: SmallPost): Promise<Answer> {
    const group = this.#open.get(source) ?? this.#start(source, mode);
    const place = group.posts.push(post) - 1;
    group.postings += post.postings.length;
    group.characters += post.characters;
    const isFull =
      group.posts.length >= mostPosts || group.postings >= mostPostings || group.characters >= mostCharacters;
    if (isFull) this.#open.delete(source);
    const outcome = (await group.outcomes)[place]!;
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value as Answer;
  }

  #start(source: DataSource, mode: UpdateMode<unknown>): Group {
    const posts: SmallPost[] = [];
    const close = (): unknown => this.#open.get(source)?.posts === posts && this.#open.delete(source);
    const outcomes = this.#locks
      .run(source, (queue) => {
        close();
        return commitTogether(queue, source, mode, posts);
      })
      .finally(close);
    const group = { posts, postings: 0, characters: 0, outcomes };
    this.#open.set(source, group);
    return group;
  }
}

async function commitTogether(
  queue: LockedQueue,
  source: DataSource,
  mode: UpdateMode<unknown>,
  posts: SmallPost[],
): Group["outcomes"] {
  const given = posts.map((post) => post.idempotencyKey);
  const keys = await IdempotencyKeys.load(queue, given);
  const outcomes: PromiseSettledResult<unknown>[] = [];
  await mode.write(queue, source, async (writer) => {
    await writer.lookUp(posts.length === 1 ? posts[0]!.postings : posts.flatMap(({ postings }) => postings));
    for (const { postings, numbering, idempotencyKey } of posts) {
      const staged = keys.once(idempotencyKey, () => mode.answer(queue, writer.stage(postings, numbering)));
      outcomes.push(...(await Promise.allSettled([staged])));
    }
  });
  await keys.save();
  return outcomes;
}
