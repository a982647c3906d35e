import type { DataSource } from "../model/datasource.ts";
import { findSubscription, type NewSubscription, type Subscribed, subscribe } from "../queue/subscriptions.ts";
import { quietContext } from "../sources/extractor.ts";
import { requireDelta } from "../sources/kinds.ts";
import { refresh } from "../sources/refresh.ts";
import { extractorFor } from "./extractors.ts";
import type { Provider } from "./provider.ts";

/** An init without data reads a pulled source first, or the first delta would bring every row that is there already. */
export async function subscribeTo(
  provider: Provider,
  source: DataSource,
  wanted: NewSubscription,
  signal: AbortSignal,
): Promise<Subscribed> {
  const { queues } = provider;
  const extractor = extractorFor(provider, source);
  if (extractor) {
    requireDelta(source);
    if (!wanted.initialData && !(await findSubscription(queues.db.sql, source.id, wanted))) {
      await refresh(provider.sources, { source, extractor, context: quietContext(signal) }, "init");
    }
  }
  return subscribe(queues, source, wanted);
}
