import { countRows } from "../../lines/render-changes.ts";
import type { DataSource } from "../../model/datasource.ts";
import type { QueueWatch } from "../queue-signals.ts";
import type { Queues } from "../queues.ts";
import { readUnits } from "../read/read-units.ts";
import { getSubscription, isOverrun, type Subscription } from "../subscriptions.ts";
import { queueItself } from "../write/pack-units.ts";

/** Waits until the next delta would have a row. Changes outside the selection do not end the wait. */
export async function awaitRows(
  { db }: Queues,
  source: DataSource,
  subscription: Subscription,
  watch: QueueWatch,
  deadline: number,
  signal: AbortSignal | undefined,
): Promise<void> {
  const { id, initialized, open_request_id, pointer, filter, fields } = subscription;
  if (!initialized || open_request_id !== null || isOverrun(subscription)) return;
  const delivery = { source, mode: "delta", columns: source.project(fields), predicate: filter?.predicate } as const;
  for (let from = pointer.position, { head } = subscription; ; ) {
    if (head.position > from) {
      if (!filter && !fields) return;
      const unseen = readUnits(db, source, { snapshotId: queueItself, from, to: head.position });
      // Whatever keeps these changes from being read, opening the request will meet it and report it.
      if ((await countRows(unseen, delivery, 1).catch(() => 1)) > 0) return;
      from = head.position;
    }
    const left = deadline - performance.now();
    if (left <= 0 || !(await watch.beyond(from, left, signal)) || (!filter && !fields)) return;
    ({ head } = await getSubscription(db.sql, id));
  }
}
