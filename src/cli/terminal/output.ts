import { printableLines } from "./printable.ts";
import { endProgress } from "./progress.ts";
import { type Columns, table } from "./table.ts";

export interface OutputOptions {
  json?: boolean | undefined;
}

/** Results go to standard output. */
export function print(text: string): void {
  endProgress();
  process.stdout.write(`${printableLines(text)}\n`);
}

/** Remarks go to standard error, so that they never mix with results. */
export function remark(text: string): void {
  endProgress();
  process.stderr.write(`${printableLines(text)}\n`);
}

/** Prints a result as JSON for scripts, or else in the paragraphs that `forPeople` gives. */
export function report<Result>(
  { json }: OutputOptions,
  result: Result,
  forPeople: (result: Result) => string | (string | false | undefined)[],
): void {
  print(json ? JSON.stringify(result, null, 2) : [forPeople(result)].flat().filter(Boolean).join("\n\n"));
}

export function reportList<Item>(options: OutputOptions, items: Item[], columns: Columns<Item>, ifEmpty: string): void {
  report(options, items, () => (items.length > 0 ? table(items, columns) : ifEmpty));
}
