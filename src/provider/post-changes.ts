import { isQueued, type QueuedResult, queuedUpdate } from "../extractors/queued/queued-update.ts";
import type { DataSource } from "../model/datasource.ts";
import { OdpError } from "../model/errors.ts";
import type { PostingBatches } from "../model/posting.ts";
import { type Post, post } from "../queue/write/post.ts";
import { directUpdate, type PostResult } from "../queue/write/queue-writer.ts";
import type { UpdateMode } from "../queue/write/update-mode.ts";
import type { Provider } from "./provider.ts";

export interface Input extends Omit<Post, "batches"> {
  /** Called again if the definition changes before the post is applied. */
  read(source: DataSource): PostingBatches;
}

export function postChanges(
  { queues }: Provider,
  name: string,
  { read, ...header }: Input,
): Promise<PostResult | QueuedResult> {
  return queues.catalog.withCurrent(name, (source) => {
    requirePush(source);
    return post(queues, source, updateModeOf(source), { ...header, batches: read(source) });
  });
}

export function updateModeOf(source: DataSource): UpdateMode<PostResult | QueuedResult> {
  return isQueued(source) ? queuedUpdate : directUpdate;
}

export function requirePush({ name, definition: { source } }: DataSource): void {
  if (source.kind === "push") return;
  throw new OdpError(
    "wrong-source-kind",
    `${name} reads its rows from a ${source.kind}, so it takes no posts. Change them there.`,
  );
}
