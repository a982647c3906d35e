import type { Reconciliation } from "../client/types.ts";
import { counted } from "../model/amounts.ts";
import type { Ending } from "./run-command.ts";

/** `stale` rows are gone from the source, and `garbled` ones have other values there. */
export type Symptom = "lost" | "doubled" | "stale" | "garbled" | "reloaded" | "failed" | "unreadable";

export interface Finding {
  symptom: Symptom;
  text: string;
}

/** `optional` names the fields that the connector may leave out. */
export function differencesOf(found: Reconciliation, optional: string[]): Finding[] {
  const { missing, extra, different, examples, sourceRows } = found;
  const findings: Finding[] = [];
  const add = (symptom: Symptom, text: string): unknown => findings.push({ symptom, text });
  const [lost, surplus, changed] = [examples.missing[0], examples.extra[0], examples.different[0]];
  if (lost) add("lost", `Lost ${missing} of ${counted(sourceRows, "row")}, such as ${keyOf(lost)}.`);
  const repeated = examples.extra.find(({ repeated }) => repeated);
  if (repeated) add("doubled", `Doubled rows: it holds ${extra} too many, and ${keyOf(repeated)} more than once.`);
  else if (surplus)
    add("stale", `Kept ${counted(extra, "row")} that the source does not have, such as ${keyOf(surplus)}.`);
  if (changed) {
    const { field, source, consumer } = changed.fields[0]!;
    const example = `${field} of ${keyOf(changed)} is ${JSON.stringify(consumer)} and should be ${JSON.stringify(source)}`;
    add(
      "garbled",
      `Garbled or outdated ${counted(different, "row")}, in ${Object.keys(found.differentFields).join(", ")}: ${example}.`,
    );
  }
  const absent = found.uncomparedFields.filter((name) => !optional.includes(name));
  if (absent.length > 0)
    add("garbled", `Rows lack ${absent.join(", ")}. A field without a value should be null or empty.`);
  return findings;
}

export function failureOf({ exitCode, timedOut }: Ending): Finding {
  const ending = timedOut
    ? "ran longer than --timeout allows"
    : exitCode === null
      ? "was ended by a signal"
      : `ended with exit code ${exitCode}`;
  return { symptom: "failed", text: `Failed although no fault was left: its last run ${ending}.` };
}

function keyOf({ key }: { key: object }): string {
  return `(${Object.values(key)
    .map((value) => JSON.stringify(value))
    .join(", ")})`;
}
