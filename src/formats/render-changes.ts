import { type Delivery, deliverChanges } from "./deliver-changes.ts";
import { LineRenderer, type RowLayout } from "./line-renderer.ts";

/** Runs of stored changes, each ending with a whole change. */
export type ChangeStream = AsyncIterable<Buffer> | Iterable<Buffer>;

export async function* renderChanges(
  changes: ChangeStream,
  delivery: Delivery,
  layout: RowLayout,
): AsyncGenerator<Buffer> {
  const renderer = new LineRenderer(layout);
  const deliver = deliverChanges(delivery, renderer.row);
  for await (const run of changes) {
    deliver(run);
    yield* renderer.take();
  }
}

/** Counts the rows that rendering would give, stopping early once there are `enough`. */
export async function countRows(changes: ChangeStream, delivery: Delivery, enough = Infinity): Promise<number> {
  let rows = 0;
  const deliver = deliverChanges(delivery, () => rows++);
  for await (const run of changes) {
    deliver(run);
    if (rows >= enough) break;
  }
  return rows;
}
