import type { Database } from "../../db/database.ts";
import { type InspectedChange, inspectChanges } from "../../formats/inspect-changes.ts";
import type { Delivery } from "../../lines/deliver-changes.ts";
import type { Page, PageQuery } from "../../model/page.ts";
import { readUnits, type Span } from "./read-units.ts";

/** A selection may let few changes through. The page then comes short rather than late. */
const searchedChanges = 10_000;

/** Looks at a page of a span. It costs the same however long the span is, and leaves no trace. */
export function peekChanges(
  db: Database,
  delivery: Delivery,
  span: Span,
  { cursor, limit }: PageQuery,
): Promise<Page<InspectedChange>> {
  const from = Math.max(span.from, Number(cursor ?? 0));
  const to = Math.min(span.to, from + (delivery.predicate ? searchedChanges : limit));
  return inspectChanges(readUnits(db, delivery.source, { ...span, from, to }), delivery, { from, to: span.to }, limit);
}
