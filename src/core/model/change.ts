import type { Line } from "../types/line.ts";

/** What happened to one row. A create has no old line and a delete no new one. */
export interface Change {
  before?: Line | undefined;
  after?: Line | undefined;
}

/** Runs of stored changes, each ending with a whole change. */
export type ChangeStream = AsyncIterable<Buffer> | Iterable<Buffer>;

/** In a unit each line starts with its mark and ends with a newline. An update is a before line, then an after line. */
export const marks = { create: 0x43, before: 0x42, after: 0x41, delete: 0x44 } as const;

/** `add` gets the text piece by piece, so that a long line need not be copied. */
export function storeChange({ before, after }: Change, add: (mark: string, line: Line) => void): void {
  if (before !== undefined) add(after === undefined ? "D" : "B", before);
  if (after !== undefined) add(before === undefined ? "C" : "A", after);
}

/** The reverse of `createdLines`. */
export function storedCreates(lines: Line[]): string {
  return lines.length === 0 ? "" : `C${lines.join("\nC")}\n`;
}

/** The lines of a run of creates, such as a snapshot. */
export function createdLines(changes: string): Line[] {
  return changes === "" ? [] : changes.slice(1, -1).split("\nC");
}

/** The offset after `count` further changes, from `start`. */
export function skipChanges(changes: Buffer, start: number, count: number): number {
  let at = start;
  for (let left = count; left > 0; at = changes.indexOf(10, at) + 1) if (changes[at] !== marks.before) left--;
  return at;
}
