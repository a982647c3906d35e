// Causes that show in the connector's calls: how it pages, confirms, handles failures and keeps its token.

import { counted } from "../../core/model/amounts.ts";
import { type Evidence, stuckToken } from "../findings.ts";
import { type Call, callsOf, isFailure, isLastPage, isPage, type Run, wasDisturbed } from "../run.ts";
import { entriesOf, recentRuns } from "./evidence.ts";

/** A connector that reads no page is not set up right, and would fail every scenario in the same way. */
export function neverReads(calls: Pick<Call, "page" | "user" | "face">[]): string | undefined {
  if (calls.some(({ page }) => page !== null)) return undefined;
  if (calls.length === 0)
    return "It made no call to the provider. It must take the address from ODP_SERVICE_URL or ODP_URL.";
  if (calls.every(({ user }) => user === null))
    return "It never logged in. It must send ODP_USER and ODP_PASSWORD with HTTP Basic.";
  return calls.every(({ face }) => face === "rest")
    ? "It never fetched a package of the DataSource that ODP_DATASOURCE names."
    : "It never read the entity set, which ODP_SERVICE and ODP_ENTITY_SET name.";
}

export function loops({ runs }: Evidence): string | undefined {
  const { looped, timedOut, calls } = runs.at(-1)!;
  const last = calls.findLast(isPage);
  const reads = calls.filter(({ url }) => url === last?.url).length;
  if (!last || !(looped || (timedOut && reads > 5))) return undefined;
  if (last.link === "next")
    return `It reads page ${last.page} again and again, and never gets beyond it. Follow the next link exactly as it comes.`;
  return "It reads the last page again and again. A read ends where a page has no next link.";
}

/** Looks for a run that reported success, although its last page had a next link that no run followed. */
export function stopsEarly(evidence: Evidence): string | undefined {
  const runs = recentRuns(evidence);
  const pages = callsOf(runs).filter(isPage);
  const isDeadEnd = ({ link, request, page }: Call): boolean =>
    link === "next" && !pages.some((other) => other.request === request && other.page === page! + 1);
  const endsEarly = (run: Run): boolean =>
    run.exitCode === 0 && run.calls.some(isPage) && isDeadEnd(run.calls.findLast(isPage)!);
  // Giving up after a failure does no harm in itself, if the next run repeats the read.
  const run = runs.findLast((it) => endsEarly(it) && !wasDisturbed(it)) ?? [runs.at(-1)!].find(endsEarly);
  if (!run) return skipsPage(pages);
  const last = run.calls.findLast(isPage)!;
  const starts = pages.filter(
    ({ page, token, mode }) => page === 1 && mode === last.mode && token === last.token,
  ).length;
  const onlyLink = "Only the lack of a next link ends a read.";
  if (last.faults.includes("empty-page")) return `It stopped at an empty page that had a next link. ${onlyLink}`;
  const [entries, before] = run.calls.filter(isPage).slice(-2).reverse().map(entriesOf);
  if (before && entries!.length < before.length)
    return `It stopped at a page that was shorter than the one before. ${onlyLink}`;
  if (before && entries![0]?.DOCID === before[0]?.DOCID)
    return `It stopped at a page that began like the one before. That is no loop, since a row may change many times. ${onlyLink}`;
  if (last.page! > 1) {
    const rows = run.calls.filter(isPage).reduce((sum, call) => sum + entriesOf(call).length, 0);
    return (
      `It stopped after page ${last.page}, with ${counted(rows, "row")}, and did not go on from there. ` +
      `Look for a limit on pages or rows. ${onlyLink}`
    );
  }
  if (last.face === "rest") return "It fetches only the first package. Fetch them all, up to the request's `packages`.";
  const short = last.faults.includes("page-size") ? " A page may hold fewer rows than were asked for." : "";
  if (last.mode !== "delta") {
    const again = starts > 1 ? `, and read that page ${starts} times` : "";
    return `It stopped after page 1${again}. Follow __next until a page has none.${short}`;
  }
  const stuck = starts > 1 ? `, and so read the token ${last.token} ${counted(starts, "time")}` : "";
  return `It ignores __next on deltas${stuck}. Deltas are paged too, and only the last page has __delta.${short}`;
}

/** A REST consumer counts the packages itself, so it can skip one. */
function skipsPage(pages: Call[]): string | undefined {
  const last = pages.findLast(isLastPage);
  const numbers = Array.from({ length: last?.page ?? 0 }, (_, at) => at + 1);
  const skipped = numbers.find(
    (number) => !pages.some(({ request, page }) => request === last!.request && page === number),
  );
  return skipped === undefined ? undefined : `It never fetched page ${skipped} of ${last!.page}. Pages count from 1.`;
}

/** Looks for a run that reported success, although it read no page after a failed call. */
export function swallowsFailure(evidence: Evidence): string | undefined {
  const failed = recentRuns(evidence)
    .filter(({ exitCode }) => exitCode === 0)
    .map(({ calls }) => calls.findLast((call) => call.page !== null || isFailure(call)))
    .find((call) => call && isFailure(call));
  if (!failed) return undefined;
  const what = failed.complete ? `the status ${failed.status} or its body` : "a cut connection";
  return `It took ${what} for the end of the data, and ended with success. A failed call must be repeated, or fail the run with nothing saved.`;
}

export function neverConfirms(evidence: Evidence): string | undefined {
  const calls = callsOf(evidence.runs);
  const subscribes = calls.some(({ face, mode }) => face === "rest" && mode === "init");
  if (!subscribes || calls.some(({ url }) => url.endsWith("/confirm")) || evidence.goodRuns === 0) return undefined;
  return "It never confirms a request, and so gets the same one for ever.";
}

/**
 * Looks for a delta that was read from a token which no page had given the connector. Where pages have no delta link,
 * the connector must take tokens from DeltaLinksOf, so the rule does not apply.
 */
export function takesForeignToken({ runs }: Evidence): string | undefined {
  const calls = callsOf(runs);
  const foreign = calls.find(({ mode, page, token }, at) => {
    const given = calls.slice(0, at).filter(isLastPage);
    return mode === "delta" && page === 1 && token && given.every(({ link, body }) => link && !body.includes(token));
  });
  return (
    foreign &&
    `It went on from the newest token, ${foreign.token}, which is not its own: it never got the rows before it. ` +
      `Keep the token with the rows, and start a new initial load if it is dead.`
  );
}

/**
 * Explains why the connector keeps failing, or why its rows cannot be read, by the provider's last answer or by what a
 * disturbed run left behind.
 */
export function keepsFailing(evidence: Evidence): string | undefined {
  const last = evidence.runs.at(-1)!.calls.at(-1);
  if (last && isFailure(last)) return refusal(last);
  const earlier = recentRuns(evidence).slice(0, -1).find(wasDisturbed);
  if (!earlier) return undefined;
  const cause = `It does not recover from a run that ${earlier.interruption ?? "met a failure"}.`;
  return last
    ? `${cause} Look for half-written state, or for rows that cannot be applied a second time.`
    : `${cause} Look for a lock or half-written state that was left behind. Write to a new file and rename it, or use a transaction.`;
}

/** Explains a failure after a page that came whole, by what is unusual about the pages of that run. */
export function failsOnPage(evidence: Evidence): string | undefined {
  const calls =
    recentRuns(evidence)
      .find(({ exitCode }) => exitCode !== 0)
      ?.calls.filter(isPage) ?? [];
  const last = calls.at(-1);
  if (!last) return undefined;
  const entries = calls.flatMap(entriesOf);
  const keys = new Set(entries.map(({ DOCID, POSNR }) => `${POSNR}${DOCID}`));
  if (entriesOf(last).length === 0)
    return "It cannot handle a page without rows, which may come with a next link, and is usual for a delta.";
  if (last.link === "next" && last.page === 1) return "It fails after the first page, and never follows the next link.";
  if (last.page! > 50) return `It fails after page ${last.page}. Look for a limit on pages, or for recursion.`;
  if (entries.length > 1000) return "It fails on a large read. Look for a limit on rows, parameters or memory.";
  if (last.faults.includes("inserts-as-updates"))
    return "It fails on U for a key that it does not hold. Treat C and U alike, as an upsert.";
  if (entries.some((it) => it.ODQ_CHANGEMODE === "U" && Number(it.ODQ_ENTITYCNTR) < 0))
    return "It fails on before images. U with ODQ_ENTITYCNTR -1 is the old row, negated: skip it.";
  if (keys.size < entries.length)
    return "It fails when one read changes a key several times. Apply rows in the order they come.";
  if (entries.some((it) => it.ODQ_CHANGEMODE === "D"))
    return "It fails on deletes. They have only their key, and the initial value or null in other fields.";
  return undefined;
}

function refusal({ body, status, url, face }: Call): string {
  const text = body.toString();
  if (text.includes("/013"))
    return "It broke for good once its token was dead. When DeltaLinksOf no longer lists the token, start a new initial load.";
  if (text.includes("$select is not"))
    return "Its initial load had another $select, and a subscription keeps that one. Leave $select off deltas, or load anew.";
  if (face === "rest" && status === 404 && /subscriptions\/|requests\/\d+(?:\/confirm)?$/.test(url))
    return "It broke for good once its subscription or request was gone. Subscribe again, and replace the rows with the new init.";
  const message = /"(?:value|detail)":"((?:[^"\\]|\\.)*)"|<message[^>]*>([^<]*)/.exec(text);
  return `It keeps making a call that the provider refuses with ${status}: ${message?.[1] ?? message?.[2] ?? text.slice(0, 200)}`;
}

/** Explains the first initial load that was not needed, by what came just before it. */
export function needlessReload({ runs, goodRuns }: Evidence): string {
  if (stuckToken(runs)) return "It never moves on from its token. Save the new delta link after each delta.";
  const calls = callsOf(runs);
  const rest = calls.some(({ face }) => face === "rest");
  if (!calls.some(({ mode }) => mode === "init"))
    return `It only makes full reads. ${rest ? "Subscribe to get deltas." : "Send Prefer: odata.track-changes to get a delta link."}`;

  const isStart = ({ mode, page }: Call): boolean => mode === "init" && page === 1;
  const recent = callsOf(runs.slice(goodRuns));
  const start = (goodRuns > 0 ? recent.find(isStart) : recent.filter(isStart)[1]) ?? recent.at(-1)!;
  const before = calls.slice(0, calls.indexOf(start));
  const lastPage = before.findLast(isPage);
  const failed = before.slice(lastPage ? before.indexOf(lastPage) : 0).findLast(isFailure);
  const list = before.at(-1);
  const goodToken = /deltatoken='(\w+)/.exec(
    callsOf(runs.slice(0, goodRuns)).findLast(isPage)?.body.toString() ?? "",
  )?.[1];
  if (list?.url.includes("DeltaLinksOf") && goodToken && list.body.includes(goodToken))
    return "It reloads although DeltaLinksOf lists its token. Every token in that list is good, not only the first or the newest.";
  const interrupted = runs.slice(goodRuns).find(({ interruption }) => interruption);
  if (interrupted)
    return (
      `It started over after a run that ${interrupted.interruption}, so that run left its saved state broken or missing. ` +
      `Write state to a new file and rename it, or use a transaction.`
    );
  if (failed) return afterFailure(failed);
  if (runs.slice(goodRuns).some(wasDisturbed))
    return "It started over after a call failed. Repeating the read is enough.";
  if (rest)
    return "It subscribes anew, although its subscription is still good. Use one subscriber name, and keep the position.";
  if (lastPage?.link === "next") return "It starts the initial load anew in each run, and never reads it to its end.";
  if (lastPage?.link === null)
    return "Without __delta it has no token to go on from. Take the newest from DeltaLinksOf.";
  if (lastPage?.mode === "delta" && entriesOf(lastPage).length === 0)
    return "It forgets its delta link after an empty delta, or takes that delta for a dead token. An empty delta repeats its token.";
  if (lastPage?.mode === "delta")
    return "It reloads although its token is good. Look at how it saves a delta's link, and at how it decides that a token is dead.";
  return "It does not keep the delta link from one run to the next, or takes it for dead.";
}

function afterFailure({ body, url }: Call): string {
  if (url.includes("DeltaLinksOf") && !url.includes("ChangesAfter"))
    return "It took a failure of DeltaLinksOf for a dead token. Only a list that lacks the token shows that.";
  if (body.includes("/013"))
    return "It took error 013 for a dead token. An overlap gives 013 too, so ask DeltaLinksOf before starting over.";
  if (body.includes("token"))
    return "It reloads on any error that mentions a token. Ask DeltaLinksOf whether the delta token is dead.";
  return "It started over after a call failed. Repeating the read is enough.";
}
