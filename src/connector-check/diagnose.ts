import type { JournalEntry } from "../client/types.ts";
import { counted } from "../model/amounts.ts";
import type { Finding, Symptom } from "./findings.ts";
import type { Scenario } from "./scenarios.ts";
import type { Run } from "./trial.ts";

const isPage = ({ page }: JournalEntry): boolean => page !== null;

/** The likely cause of what was found: what the calls show, or else what the symptoms mean in this scenario. */
export function diagnose({ causes }: Scenario, findings: Finding[], runs: Run[]): string | undefined {
  const has = (symptom: string): boolean => findings.some((finding) => finding.symptom === symptom);
  const calls = runs.flatMap((run) => run.calls);
  const shown = neverReads(calls) ?? (has("lost") ? stopsEarly(runs) : undefined) ?? neverTracks(calls, has);
  return shown ?? Object.entries(causes).find(([symptom]) => has(symptom))?.[1];
}

/** Such a connector is not set up right, and would fail every scenario in the same way. */
export function neverReads(calls: JournalEntry[]): string | undefined {
  if (calls.some(isPage)) return undefined;
  if (calls.length === 0)
    return "It made no call to the provider. It must take the address from ODP_SERVICE_URL or ODP_URL.";
  if (calls.every(({ user }) => user === null))
    return "It never logged in. It must send ODP_USER and ODP_PASSWORD with HTTP Basic.";
  return "It never read the entity set, which ODP_SERVICE and ODP_ENTITY_SET name.";
}

/** A run that reported success, although its last page had a next link that no run went on to. */
function stopsEarly(runs: Run[]): string | undefined {
  const pages = runs.flatMap(({ calls }) => calls).filter(isPage);
  const isDeadEnd = ({ link, mode, page }: JournalEntry): boolean =>
    link === "next" && !pages.some((other) => other.mode === mode && other.page === page! + 1);
  const last = runs
    .filter(({ exitCode }) => exitCode === 0)
    .map(({ calls }) => calls.findLast(isPage))
    .find((call) => call && isDeadEnd(call));
  if (!last) return undefined;
  const resumes = runs.some(({ calls, exitCode }) => exitCode === 0 && calls.find(isPage)?.page === 2);
  if (resumes) return "It seems to read one page per run, and was not through yet. Give it more with --runs.";
  if (last.faults.includes("empty-page"))
    return "It stopped at an empty page that had a next link. Only the lack of a next link ends a read.";
  if (last.mode !== "delta") return `It stopped after page ${last.page}. Follow __next until a page has none.`;
  const reads = pages.filter(({ token }) => token === last.token).length;
  const stuck = reads > 1 ? `, and so read the token ${last.token} ${counted(reads, "time")}` : "";
  return `It ignores __next on deltas${stuck}. Deltas are paged too, and only the last page has __delta.`;
}

function neverTracks(calls: JournalEntry[], has: (symptom: Symptom) => boolean): string | undefined {
  if (!has("reloaded") || calls.some(({ mode }) => mode === "init")) return undefined;
  return "It only makes full reads. Send Prefer: odata.track-changes to get a delta link.";
}
