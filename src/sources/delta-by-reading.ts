import type { DataSource } from "../model/datasource.ts";
import type { FunctionSource } from "../model/extractor-sources.ts";
import type { Delta, Extractor } from "./extractor.ts";
import { fieldDelta } from "./field-delta/field-delta.ts";
import { readOptions } from "./read-source.ts";
import type { Sources } from "./sources.ts";

/** The two delta methods that need nothing of a source but its rows. */
export function deltaByReading(
  { clock, connections: { timeZone } }: Pick<Sources, "clock" | "connections">,
  source: DataSource,
  read: Extractor["read"],
  delta: FunctionSource["delta"],
): Delta {
  if (delta?.method === "field")
    return { incremental: true, extract: fieldDelta({ source, read, delta, clock, timeZone }) as Delta["extract"] };
  return {
    async *extract(_cursor, context) {
      yield* read(readOptions(source), context);
      return { cursor: null, complete: true };
    },
  };
}
