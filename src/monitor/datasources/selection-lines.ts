import type { Selection } from "../../client/client.ts";

export const conditions = ["matches", "is exactly", "is not", "is null"] as const;

/** One line of a selection screen. */
export interface SelectionLine {
  field: string;
  condition: (typeof conditions)[number];
  low: string;
  high: string;
}

type Range = Extract<Selection, unknown[]>[number];

export function blankLine(field: string): SelectionLine {
  return { field, condition: "matches", low: "", high: "" };
}

/** Undefined selects all rows. */
export function selectionOf(lines: SelectionLine[]): Range[] | undefined {
  const ranges = lines.flatMap((line) => rangeOf(line) ?? []);
  return ranges.length > 0 ? ranges : undefined;
}

/** As on SAP's selection screens, a blank line restricts nothing, a second value makes a range and a `*` a pattern. */
function rangeOf({ field, condition, low, high }: SelectionLine): Range | undefined {
  if (condition === "is null") return { field, low: null };
  if (condition === "is exactly") return { field, low };
  if (condition === "is not") return { field, option: "NE", low };
  if (high.trim()) return low.trim() ? { field, option: "BT", low, high } : { field, option: "LE", low: high };
  return low.trim() ? { field, option: low.includes("*") ? "CP" : "EQ", low } : undefined;
}
