import { deleteRequests, emptyTarget, inLoadedTarget } from "../../loader/delete-requests.ts";
import { loadDeltas } from "../../loader/load-deltas.ts";
import { loadFull } from "../../loader/load-full.ts";
import { openTarget } from "../../loader/open-target.ts";
import type { LoadedRequest } from "../../loader/shipment.ts";
import type { Target } from "../../loader/target.ts";
import type { RunOptions } from "../../loader/transfer.ts";
import { count, counted } from "../../model/amounts.ts";
import { connect, interruption } from "../client-command.ts";
import { CommandError, exitCodes } from "../exit-codes.ts";
import { moment } from "../terminal/moment.ts";
import { print, remark, report, reportList } from "../terminal/output.ts";
import { showProgress } from "../terminal/progress.ts";
import type { Columns } from "../terminal/table.ts";
import { type Flags, type Settings, settingsOf } from "./settings.ts";

const requestColumns: Columns<LoadedRequest> = {
  request: ({ id }) => id,
  mode: ({ mode }) => mode,
  from: ({ from }) => from,
  to: ({ to }) => to,
  rows: ({ rows }) => count(rows),
  stacked: ({ stacked }) => count(stacked),
  loaded: ({ loadedAt }) => moment(loadedAt),
};

const onProgress: RunOptions["onProgress"] = ({ id, rows, progress }, done) =>
  showProgress(
    progress
      ? `Request ${id} has extracted ${counted(progress.rows, "row")}`
      : `Request ${id}: ${count(done)} of ${counted(rows, "row")}`,
  );

/** With --json, each request is a line of its own, since a follower never ends. */
export function load(operand: string, flags: Flags): Promise<void> {
  return withTarget(operand, flags, async (settings, target) => {
    const { full, follow, wait, json } = settings;
    if (full && follow) throw new CommandError("A full load has no changes to follow. Leave out one.", exitCodes.usage);
    if (!settings.initialData && (full || settings.replace)) {
      throw new CommandError("--no-initial-data loads only changes. Leave out --full and --replace.", exitCodes.usage);
    }
    const client = await connect(settings);
    const options = { signal: interruption(), follow, wait, onProgress, onNotice: remark };
    let idle = true;
    try {
      showProgress("Opening a request");
      const requests = full
        ? [await loadFull(client, settings, target, options)]
        : loadDeltas(client, settings, target, options);
      for await (const loaded of requests) {
        print(json ? JSON.stringify(loaded) : describe(loaded));
        if (loaded.stacked > 0 && !follow) process.exitCode = exitCodes.findings;
        idle = false;
      }
      if (idle && !json) print("No changes.");
    } catch (error) {
      if (!options.signal.aborted) throw error;
      // Being stopped is how following ends.
      if (!follow) process.exitCode = exitCodes.interrupted;
    }
  });
}

export function listRequests(operand: string, flags: Flags & { limit: number }): Promise<void> {
  return withTarget(operand, flags, async (settings, target) => {
    const ledger = await inLoadedTarget(target, settings, (locked) => locked.ledger());
    reportList(settings, ledger.slice(0, flags.limit), requestColumns, `${target.name} holds no request.`);
  });
}

export function undo(operand: string, flags: Flags & { last: number }): Promise<void> {
  return withTarget(operand, flags, async (settings, target) => {
    const deleted = await deleteRequests(await connect(settings), settings, target, flags.last, { onProgress });
    const named = `${deleted.length === 1 ? "request" : "requests"} ${deleted.map(({ id }) => id).join(", ")}`;
    report(settings, deleted, () => `Deleted ${named}. The next run loads the changes again.`);
  });
}

export function empty(operand: string, flags: Flags): Promise<void> {
  return withTarget(operand, flags, async (settings, target) => {
    const { datasource } = await emptyTarget(await connect(settings), settings, target);
    report(settings, { emptied: true, datasource }, () => `${target.name} is empty, and has no subscription any more.`);
  });
}

async function withTarget(
  operand: string,
  flags: Flags,
  work: (settings: Settings, target: Target) => Promise<void>,
): Promise<void> {
  const settings = await settingsOf(operand, flags);
  const target = await openTarget(settings);
  await work(settings, target).finally(() => target.close());
}

function describe({ id, mode, rows, stacked }: LoadedRequest): string {
  const stack = stacked > 0 ? ` ${counted(stacked, "change")} went to the error stack; see "odp load errors".` : "";
  return `Loaded ${mode} request ${id}: ${counted(rows, "row")}.${stack}`;
}
