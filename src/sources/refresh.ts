import { extractUnder, type RowsHandler } from "./extract.ts";
import { leaseOrShare, type Purpose } from "./extraction-lease.ts";
import type { Extraction } from "./extractor.ts";
import type { Sources } from "./sources.ts";

/** Brings state and queue up to date with the source. Requests that ask while one of them extracts share its work. */
export async function refresh(
  sources: Sources,
  { source, extractor, context }: Extraction,
  purpose: Exclude<Purpose, "realtime">,
  onRows?: RowsHandler,
): Promise<void> {
  if ("refresh" in extractor) return extractor.refresh(context, purpose !== "delta");
  const serves = (other: Purpose): boolean => {
    // The daemon is nearly always reading, and may have begun before the change that this request's user has just made.
    if (other === "realtime" || purpose === "full") return false;
    return purpose === "delta" || other !== "delta" || !extractor.incremental;
  };
  const { lease, shared } = await leaseOrShare(sources, source, { purpose, serves, signal: context.signal });
  if (!shared) return extractUnder(sources, { source, extractor, context }, lease, onRows);
  Object.assign(context.details, lease.details);
  context.log("info", "Shared the extraction that another request had started.");
}
