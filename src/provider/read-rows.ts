import { quietCaller } from "../extractors/extractor.ts";
import { type RowQuery, readSource } from "../extractors/read-source.ts";
import { deliverChanges } from "../formats/deliver-changes.ts";
import type { DataSource } from "../model/datasource.ts";
import { readCurrentRows } from "../queue/read/read-state.ts";
import { extractorFor } from "./extractors.ts";
import type { Provider } from "./provider.ts";

const createMark = 1;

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
  if (!predicate && limit === undefined) return yield* readCurrentRows(queues, source);

  let left = limit ?? Infinity;
  const selected: Buffer[] = [];
  const collect = deliverChanges(
    { source, mode: "full", columns: source.transferred, predicate },
    (bytes, start, end) => {
      if (left-- > 0) selected.push(bytes.subarray(start - createMark, end + 1));
    },
  );
  for await (const run of readCurrentRows(queues, source)) {
    signal.throwIfAborted();
    collect(run);
    if (selected.length > 0) yield Buffer.concat(selected.splice(0));
    if (left <= 0) return;
  }
}
