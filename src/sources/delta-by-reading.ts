import type { Clock } from "../model/clock.ts";
import type { DataSource } from "../model/datasource.ts";
import type { FunctionSource } from "../model/extractor-sources.ts";
import type { Extractor } from "./extractor.ts";
import { fieldDelta } from "./field-delta/field-delta.ts";
import { wantedFor } from "./read-source.ts";

/** The two delta methods that need nothing of a source but its rows. */
export function deltaByReading(
  source: DataSource,
  read: Extractor["read"],
  delta: FunctionSource["delta"],
  clock: Clock,
  timeZone: string,
): Pick<Extractor, "extract" | "initReadsAll"> {
  if (delta?.method === "field")
    return {
      initReadsAll: true,
      extract: fieldDelta({ source, read, delta, clock, timeZone }) as Extractor["extract"],
    };
  return {
    async *extract(_cursor, caller) {
      yield* read(wantedFor(source), caller);
      return { cursor: null, complete: true };
    },
  };
}
