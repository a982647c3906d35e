import type { DataSource } from "../model/datasource.ts";
import { OdpError } from "../model/errors.ts";
import type { PostingBatches } from "../model/posting.ts";
import { type Post, post } from "../queue/write/post.ts";
import type { PostResult } from "../queue/write/shared-commits.ts";
import type { Provider } from "./provider.ts";

export interface Input extends Omit<Post, "batches"> {
  /** Called again if the definition changes before the post is applied. */
  read(source: DataSource): PostingBatches;
}

export function postChanges({ queues }: Provider, name: string, { read, ...header }: Input): Promise<PostResult> {
  return queues.catalog.withCurrent(name, (source) => {
    requirePush(source);
    return post(queues, source, { ...header, batches: read(source) });
  });
}

export function requirePush({ name, definition: { source } }: DataSource): void {
  if (source.kind === "push") return;
  throw new OdpError(
    "wrong-source-kind",
    `${name} reads its rows from a ${source.kind}, so it takes no posts. Change them there.`,
  );
}
