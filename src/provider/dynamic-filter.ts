import type { DataSource } from "../model/datasource.ts";
import { type DynamicBound, resolveSelection, type Variables } from "../model/dynamic-selection.ts";
import { compileSelection, type Filter, type Selection } from "../model/selection.ts";
import type { Provider } from "./provider.ts";

/** Resolves dates and variables now, in the system time zone. The filter keeps the values, so a request shows them. */
export function dynamicFilter(
  { queues, timeZone }: Provider,
  source: DataSource,
  { selection, variables }: { selection?: Selection<DynamicBound> | null; variables?: Variables | null },
): Filter | null {
  return compileSelection(
    source,
    resolveSelection(source, selection, { now: queues.clock.now(), timeZone, variables }),
  );
}
