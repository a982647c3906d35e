import type { Field, Row } from "../../client/client.ts";
import { conditions, type SelectionLine } from "../datasources/selection-lines.ts";
import { href } from "../shell/address.ts";

/** The selection is part of the address, so that a link shows a colleague the same trace. */
export function encodeLines(lines: SelectionLine[]): string {
  return JSON.stringify(lines.map(({ field, condition, low, high }) => [field, condition, low, high]));
}

/** A mangled address gives no lines. */
export function decodeLines(text = "[]"): SelectionLine[] {
  try {
    return (JSON.parse(text) as unknown[][]).map(([field, given, low = "", high = ""]) => ({
      field: String(field),
      condition: conditions.find((condition) => condition === given) ?? "matches",
      low: String(low),
      high: String(high),
    }));
  } catch {
    return [];
  }
}

/** Leads to the trace of a row's key. A row without a key has none. */
export function traceHref(datasource: string, fields: Field[], row: Row): string | undefined {
  const keys = fields.filter(({ key }) => key);
  if (keys.length === 0) return undefined;
  const lines = keys.map(
    ({ name }): SelectionLine => ({ field: name, condition: "is exactly", low: String(row[name] ?? ""), high: "" }),
  );
  return href(["datasources", datasource, "trace"], { where: encodeLines(lines) });
}
