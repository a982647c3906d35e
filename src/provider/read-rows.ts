import { quietCaller } from "../extractors/extractor.ts";
import { type RowQuery, readSource } from "../extractors/read-source.ts";
import { selectRows } from "../formats/select-rows.ts";
import type { DataSource } from "../model/datasource.ts";
import { readCurrentRows } from "../queue/read/read-state.ts";
import { extractorFor } from "./extractors.ts";
import type { Provider } from "./provider.ts";

/** Direct access: the selected rows as they are now, as creates, from a pulled source itself or else from the state. */
export async function* readRows(
  provider: Provider,
  source: DataSource,
  { signal, ...query }: RowQuery & { signal: AbortSignal },
): AsyncGenerator<Buffer> {
  const { queues } = provider;
  const extractor = extractorFor(provider, source);
  if (extractor) {
    const caller = quietCaller(signal);
    return yield* readSource(queues.db.sql, { source, extractor, caller }, query);
  }
  const { predicate, limit } = query;
  if (!predicate && limit === undefined) return yield* readCurrentRows(queues, source, signal);
  yield* selectRows(readCurrentRows(queues, source, signal), source, { predicate, limit, signal });
}
