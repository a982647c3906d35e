import type { DefinitionInput, NewFault, Row } from "../client/types.ts";
import type { Symptom } from "./findings.ts";
import { addedField, orderFields } from "./orders.ts";
import type { Trial } from "./trial.ts";

export interface Scenario {
  name: string;
  /** What happens on the server. */
  title: string;
  definition?: Partial<DefinitionInput>;
  play(trial: Trial): Promise<void>;
  /** What each symptom points to here, unless the calls themselves show a cause. The first that applies counts. */
  causes: Partial<Record<Symptom, string>>;
}

/** Deletes come only where they are the point, so that one bug fails few scenarios. */
const someChanges = { creates: 12, updates: 8 };
const smallPages = { kind: "page-size", size: 6 } as const;
/** Enough to outlast a retry or two, and few enough for a connector that retries for ever. */
const times = 3;

async function load(trial: Trial): Promise<void> {
  await trial.change({ creates: 20 });
  await trial.catchUp();
}

/** After the initial load and something that happens, the connector must catch up. */
function afterLoad(happen: (trial: Trial) => Promise<void>): Scenario["play"] {
  return async (trial) => {
    await load(trial);
    await happen(trial);
    await trial.catchUp();
  };
}

/** Page 3 goes wrong, first in the initial load and then in a delta. */
function onThirdPage(disturb: (trial: Trial, match: NewFault["match"]) => Promise<void>): Scenario["play"] {
  return async (trial) => {
    await trial.arm(smallPages);
    for (const mode of ["init", "delta"] as const) {
      await trial.change(mode === "init" ? { creates: 20 } : someChanges);
      await disturb(trial, { mode, page: 3 });
      await trial.catchUp();
    }
  };
}

function refusedDelta(effect: NewFault["effect"]): Scenario["play"] {
  return afterLoad(async (trial) => {
    await trial.change(someChanges);
    await trial.runInto({ match: { mode: "delta" }, effect, times });
  });
}

function lostSubscription(lose: (trial: Trial) => Promise<void>): Scenario["play"] {
  return afterLoad(async (trial) => {
    await trial.change({ ...someChanges, deletes: 3 });
    await lose(trial);
    trial.allowReload();
    await trial.catchUp();
    await trial.change(someChanges);
  });
}

const order = (DOCID: string, NETWR: string): Row => ({ DOCID, POSNR: "10", NETWR, WAERK: "EUR" });
const deleted = (DOCID: string): Row => ({ DOCID, POSNR: "10", ODQ_CHANGEMODE: "D" });

function each(cause: string, ...symptoms: Symptom[]): Scenario["causes"] {
  return Object.fromEntries(symptoms.map((symptom) => [symptom, cause]));
}

const interruptedCauses = {
  doubled: "It stored the pages before the failure, and added them again when it repeated the read. Write rows by key.",
  ...each(
    "It saved the token or next link before the rows were safe. Save both in one step, or the rows first.",
    "lost",
    "garbled",
  ),
  reloaded: "It started over after a page failed. Reading the last delta link again is enough.",
  failed: "It does not recover from an interrupted run. Look for a lock or half-written state that was left behind.",
};

const lostSubscriptionCauses = {
  failed:
    "It broke for good once its token was dead. When DeltaLinksOf no longer lists the token, start a new initial load.",
  ...each(
    "It went on as if its token were alive, or from a token that is not its own, and missed the changes between. Start a new initial load.",
    "lost",
    "garbled",
  ),
  ...each(
    "It laid the new initial load over its old rows. A reload must replace them, since it carries no deletes.",
    "stale",
    "doubled",
  ),
};

const appends = "It adds every delivered row, where an update must replace the row with the same key.";
const dropsDeletes = "It drops deletes or applies them as inserts. A row with ODQ_CHANGEMODE D must remove its key.";

export const scenarios: Scenario[] = [
  {
    name: "plain",
    title: "An initial load, a delta and an empty delta",
    play: afterLoad(async (trial) => {
      await trial.change(someChanges);
      await trial.catchUp();
    }),
    causes: { doubled: appends, reloaded: "It does not keep the delta link from one run to the next." },
  },
  {
    name: "awkward-values",
    title: "Leading zeros, odd dates, the widest decimals, quotes and slashes in keys",
    async play(trial) {
      await trial.change({ creates: 80, awkward: true });
      await trial.catchUp();
      await trial.change({ creates: 20, updates: 40, awkward: true });
      await trial.catchUp();
    },
    causes: each(
      "It converts or escapes values wrongly. Keep text as it is and decimals out of floats, and allow dates from year 1 to 9999, and null.",
      ...(["garbled", "lost", "stale", "doubled", "failed", "unreadable"] as const),
    ),
  },
  {
    name: "paged-init",
    title: "The initial load comes in several pages",
    async play(trial) {
      await trial.arm(smallPages, { mode: "init" });
      await load(trial);
    },
    causes: { lost: "It fetched every page but kept only some, such as the last." },
  },
  {
    name: "paged-delta",
    title: "A delta comes in several pages",
    play: afterLoad(async (trial) => {
      await trial.arm(smallPages, { mode: "delta" });
      await trial.change(someChanges);
    }),
    causes: each("It fetched every page of the delta but kept only some, such as the last.", "lost", "garbled"),
  },
  {
    name: "empty-page",
    title: "A page is empty and has a next link",
    async play(trial) {
      await trial.arm(smallPages);
      await trial.arm({ kind: "empty-page" }, { page: 2 });
      await load(trial);
      await trial.change(someChanges);
      await trial.catchUp();
    },
    causes: { failed: "It cannot handle an empty page. Only the lack of a next link ends a read." },
  },
  {
    name: "no-delta-link",
    title: "Tracking is applied, but no delta link comes",
    async play(trial) {
      await trial.arm({ kind: "omit-delta-link" });
      await afterLoad(() => trial.change(someChanges))(trial);
    },
    causes: each(
      "Without __delta it has no token to go on from. Take the newest from DeltaLinksOf.",
      "reloaded",
      "failed",
      "lost",
    ),
  },
  {
    name: "failed-page",
    title: "Page 3 fails, with a proxy's 504 and with error 012",
    play: onThirdPage((trial, match) => {
      const page = { body: "<html><h1>Gateway Timeout</h1></html>", headers: { "content-type": "text/html" } };
      const isInit = match?.mode === "init";
      return trial.runInto({
        match,
        times,
        effect: isInit ? { kind: "status", status: 504, ...page } : { kind: "odp-error", code: "012" },
      });
    }),
    causes: interruptedCauses,
  },
  {
    name: "timed-out-page",
    title: "Page 3 hangs, and the run is killed",
    play: onThirdPage((trial, match) => trial.killOn(match)),
    causes: interruptedCauses,
  },
  {
    name: "cut-page",
    title: "The connection breaks in the middle of page 3",
    play: onThirdPage((trial, match) => trial.runInto({ match, times, effect: { kind: "cut" } })),
    causes: interruptedCauses,
  },
  {
    name: "overlap",
    title: "Error 013, because another extraction is running",
    play: refusedDelta({ kind: "odp-error", code: "013" }),
    causes: {
      reloaded:
        "It took error 013 for a dead token. An overlap gives 013 too, so ask DeltaLinksOf before starting over.",
      failed: "It broke for good after one error 013. The same token works again once the other extraction is over.",
    },
  },
  {
    name: "token-in-error",
    title: "An unrelated error mentions a token",
    play: refusedDelta({ kind: "status", status: 403, body: "CSRF token validation failed" }),
    causes: {
      reloaded: "It reloads on any error that mentions a token. Ask DeltaLinksOf whether the delta token is dead.",
    },
  },
  {
    name: "subscription-ended",
    title: "An operator ends the subscription",
    play: lostSubscription((trial) =>
      trial.runInto({ match: { mode: "delta" }, effect: { kind: "end-subscription" }, times: 1 }),
    ),
    causes: lostSubscriptionCauses,
  },
  {
    name: "subscription-replaced",
    title: "A second job with the same login starts an initial load",
    play: lostSubscription((trial) => trial.loadAsRival()),
    causes: lostSubscriptionCauses,
  },
  {
    name: "deletes",
    title: "Rows are deleted, and arrive with only their key",
    play: afterLoad((trial) => trial.change({ creates: 3, deletes: 5 })),
    causes: each(dropsDeletes, "stale", "doubled", "failed"),
  },
  {
    name: "before-images",
    title: "Updates come as a before and an after image (ABR)",
    definition: { deltaProcess: "ABR" },
    play: afterLoad((trial) => trial.change({ updates: 8, deletes: 3 })),
    causes: {
      ...each(
        "It applies before images as rows. U with ODQ_ENTITYCNTR -1 is the old row, negated: skip it.",
        "doubled",
        "garbled",
      ),
      lost: "It takes a before image for a delete, and applies it after the after image.",
      stale: dropsDeletes,
    },
  },
  {
    name: "inserts-as-updates",
    title: "New rows are marked U",
    play: afterLoad(async (trial) => {
      await trial.arm({ kind: "inserts-as-updates" }, { mode: "delta" });
      await trial.change(someChanges);
    }),
    causes: each("It applies U only to keys that it holds. Treat C and U alike, as an upsert.", "lost", "failed"),
  },
  {
    name: "repeated-changes",
    title: "One delta holds several changes to one key",
    async play(trial) {
      await trial.post([order("RETURNS", "1"), order("CHANGES", "1"), order("LEAVES", "1")]);
      await load(trial);
      await trial.post([order("CHANGES", "5"), deleted("RETURNS"), order("PASSES", "2"), order("LEAVES", "2")]);
      await trial.post([order("CHANGES", "9"), order("RETURNS", "3"), deleted("PASSES"), deleted("LEAVES")]);
      await trial.post([order("CHANGES", "7")]);
      await trial.catchUp();
    },
    causes: each(
      "It reorders the changes to a key. ODQ_ENTITYCNTR is a sign and not a sequence: apply rows in the order they come.",
      ...(["stale", "lost", "garbled", "doubled", "failed"] as const),
    ),
  },
  {
    name: "added-field",
    title: "A field is added in the middle",
    play: afterLoad(async (trial) => {
      await trial.define({ fields: orderFields.toSpliced(2, 0, addedField) });
      await trial.change(someChanges);
      // Loading anew to fill the new column is a fair choice.
      trial.allowReload();
    }),
    causes: {
      ...each(
        "It shifts columns when a field is added. Match values by name, not by position.",
        "garbled",
        "unreadable",
      ),
      failed: "It fails on a field that it does not know. Take it over, or ignore it.",
    },
  },
];
