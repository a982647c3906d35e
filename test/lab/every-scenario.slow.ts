import { expect, it } from "vitest";
import { scenarios } from "../../src/connector-check/scenarios.ts";
import { type Edits, useCheck } from "./broken-connectors.ts";

const check = useCheck();

const applyPage = "for (const entry of page.results) apply(rows, entry);";
const upsert = "else if (!isBeforeImage) rows[key] = values;";
const aliveCheck = "saved.link && (await isAlive(saved.link))";
const extraction = `save(await extract(${aliveCheck} ? saved : initialLoad));`;

const addsRows = { [upsert]: "else rows[key in rows ? key + Math.random() : key] = values;" };
const firstPageOnly = { [applyPage]: `${applyPage} page.__delta ??= link; break;` };
const lastPageOnly = { [applyPage]: `if (!page.__next) ${applyPage}` };
const savesLinkFirst = {
  [applyPage]: `${applyPage} if (page.__next) save({ ...before, link: page.__next });`,
  "let page =": "const before = structuredClone({ rows }); let page =",
  [aliveCheck]: "saved.link",
};
const neverReloads = { [aliveCheck]: "saved.link" };
const reloadsOn = (pattern: string): Edits => ({
  [extraction]: `save(await extract(saved.link ? saved : initialLoad).catch((error) => {
    if (${pattern}.test(error.message)) return extract(initialLoad);
    throw error;
  }));`,
});

const breaks: [scenario: string, bug: string, edits: Edits, symptom: string, cause: RegExp][] = [
  ["plain", "adds updates as rows", addsRows, "doubled", /update must replace the row/],
  [
    "plain",
    "reads everything by $top",
    { "`, rows: {} };": "?$top=999`, rows: {} };", "odata.track-changes, ": "" },
    "reloaded",
    /only makes full reads/,
  ],
  ["plain", "forgets its link", { [aliveCheck]: "false" }, "reloaded", /does not keep the delta link/],
  ["plain", "never asks for tracking", { "odata.track-changes, ": "" }, "reloaded", /only makes full reads/],
  [
    "awkward-values",
    "reads decimals as floats",
    { [upsert]: "else rows[key] = { ...values, NETWR: Number(values.NETWR) };" },
    "garbled",
    /decimals out of floats/,
  ],
  [
    "awkward-values",
    "drops leading zeros",
    { [upsert]: 'else rows[key] = { ...values, DOCID: values.DOCID.replace(/^00/, "") };' },
    "lost",
    /Keep text as it is/,
  ],
  ["paged-init", "keeps the first page", firstPageOnly, "lost", /stopped after page 1/],
  ["paged-init", "keeps the last page", lastPageOnly, "lost", /kept only some/],
  [
    "paged-delta",
    "ignores next links",
    firstPageOnly,
    "lost",
    /ignores __next on deltas, and so read the token D\d+_\d+ 2 times/,
  ],
  ["paged-delta", "keeps the last page", lastPageOnly, "lost", /kept only some/],
  [
    "empty-page",
    "stops at it",
    { [applyPage]: `${applyPage} if (page.results.length === 0) break;` },
    "lost",
    /stopped at an empty page/,
  ],
  [
    "no-delta-link",
    "has no other way to a token",
    { " ?? (await listedLinks()).at(-1)": "" },
    "reloaded",
    /newest from DeltaLinksOf/,
  ],
  ["failed-page", "saves the link before the rows", savesLinkFirst, "lost", /before the rows were safe/],
  ["timed-out-page", "saves the link before the rows", savesLinkFirst, "lost", /before the rows were safe/],
  ["cut-page", "saves the link before the rows", savesLinkFirst, "lost", /before the rows were safe/],
  ["overlap", "reloads on 013", reloadsOn("/ODP_OPEN/"), "reloaded", /took error 013 for a dead token/],
  [
    "token-in-error",
    "reloads on the word token",
    reloadsOn("/: .*token/"),
    "reloaded",
    /any error that mentions a token/,
  ],
  ["subscription-ended", "never reloads", neverReloads, "failed", /broke for good/],
  [
    "subscription-ended",
    "reloads over its old rows",
    { "`, rows: {} };": "`, rows: saved.rows };" },
    "stale",
    /over its old rows/,
  ],
  ["subscription-replaced", "never reloads", neverReloads, "failed", /broke for good/],
  [
    "subscription-replaced",
    "takes whichever token is newest",
    { [aliveCheck]: "(saved.link &&= (await listedLinks()).at(-1))" },
    "lost",
    /not its own/,
  ],
  ["deletes", "drops them", { "delete rows[key];": "return;" }, "stale", /drops deletes/],
  [
    "deletes",
    "applies them as inserts",
    { "delete rows[key];": "rows[key] = values;" },
    "stale",
    /applies them as inserts/,
  ],
  [
    "before-images",
    "applies them as inserts",
    { [upsert]: 'else rows[isBeforeImage ? key + "-" : key] = values;' },
    "doubled",
    /before images as rows/,
  ],
  [
    "inserts-as-updates",
    "updates only what it holds",
    { "(!isBeforeImage)": '(mode === "C" || key in rows)' },
    "lost",
    /as an upsert/,
  ],
  [
    "repeated-changes",
    "sorts by the counter",
    { "of page.results)": "of page.results.sort((a, b) => a.ODQ_ENTITYCNTR - b.ODQ_ENTITYCNTR))" },
    "stale",
    /a sign and not a sequence/,
  ],
  [
    "added-field",
    "goes by position",
    {
      [upsert]:
        "else rows[key] = Object.fromEntries(Object.keys(Object.values(rows)[0] ?? values).map((name, at) => [name, Object.values(values)[at]]));",
    },
    "garbled",
    /shifts columns/,
  ],
  [
    "added-field",
    "fails on it",
    { [upsert]: `else if ("WERKS" in values) throw new Error("unknown field"); ${upsert}` },
    "failed",
    /field that it does not know/,
  ],
];

it("passes the example connector in every scenario, each time in one run", async () => {
  const outcomes = await check(
    scenarios.map(({ name }) => name),
    {},
    { mostRuns: 1 },
  );
  expect(outcomes).toMatchObject(scenarios.map(({ name }) => ({ scenario: name, status: "passed", findings: [] })));
}, 300_000);

it("gives a connector that reads one page per run the runs to meet each fault", async () => {
  const pagePerRun = {
    [applyPage]: `${applyPage} if (page.__next) return { link: page.__next, rows };`,
    ...neverReloads,
  };
  const [outcome] = await check(["cut-page"], pagePerRun, { mostRuns: 5 });
  const cuts = outcome!.runs.flatMap(({ calls }) => calls).filter(({ faults }) => faults.includes("cut"));
  expect([outcome!.status, ...cuts.map(({ mode }) => mode)]).toEqual(["passed", "init", "delta"]);
  expect(await check(["paged-init"], pagePerRun)).toMatchObject([{ cause: expect.stringContaining("--runs") }]);
});

it("has a broken connector for every scenario", () => {
  expect([...new Set(breaks.map(([scenario]) => scenario))]).toEqual(scenarios.map(({ name }) => name));
});

it.each(breaks)("%s catches a connector that %s", async (scenario, _bug, edits, symptom, cause) => {
  const [outcome] = await check([scenario], edits);
  expect(outcome).toMatchObject({ status: "failed", cause: expect.stringMatching(cause) });
  expect(outcome!.findings.map((finding) => finding.symptom)).toContain(symptom);
});
