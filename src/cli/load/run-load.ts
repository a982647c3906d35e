import { allItems, type OdpClient } from "../../client/client.ts";
import { count, counted } from "../../core/model/amounts.ts";
import { matchesName } from "../../core/model/pattern.ts";
import { loadDeltas } from "../../loader/load-deltas.ts";
import { loadFull } from "../../loader/load-full.ts";
import type { Loaded, Target } from "../../loader/target.ts";
import type { ListedTransfer, RunOptions, Transfer, TransferList } from "../../loader/transfer.ts";
import { connect } from "../options/client-command.ts";
import { CommandError, exitCodes, interruption } from "../terminal/exit-codes.ts";
import { print, remark, showProgress } from "../terminal/output.ts";
import { isDatabase, openTarget } from "./open-target.ts";
import { type Flags, isPattern, namesSeveral, type Settings, settingsOf, usage } from "./transfer-settings.ts";

/** Each round makes files, and readers are slow on many small ones. */
const gatherSecondsOfFolder = 60;

/** Runs `odp load`. */
export async function load(operands: string[], flags: Flags): Promise<void> {
  const settings = await settingsOf(operands, flags);
  const { full, follow, table, fields } = settings;
  const several = namesSeveral(settings);
  if (full && follow) throw usage("A full load has no changes to follow. Leave out one.");
  if (full && settings.update === "history") throw usage("A full load has no versions. Leave out --full.");
  if (!settings.initialData && (full || settings.replace)) {
    throw usage("--no-initial-data loads only changes. Leave out --full and --replace.");
  }
  if (several && (table !== undefined || fields)) {
    throw usage("--table and --fields are for one DataSource. Several get a table each, which --schema can place.");
  }
  const target = await openTarget(settings, several);
  const client = await connect(settings);
  await runLoad(client, settings, target, several, () => listTransfers(client, settings));
}

async function listTransfers(client: OdpClient, settings: Settings): Promise<ListedTransfer[]> {
  const { datasources } = settings;
  const pattern = datasources.length === 1 ? datasources[0] : undefined;
  const sources = (await allItems((page) => client.datasources.list({ ...page, pattern }))).filter(
    ({ released }) => released,
  );
  const names = datasources.flatMap((given) => {
    // An unknown name stays in the list, so that only its own transfer fails, with the provider's message.
    if (!isPattern(given)) return given.toUpperCase();
    const matching = sources.map(({ name }) => name).filter((name) => matchesName(given, name));
    if (matching.length > 0) return matching;
    throw new CommandError(`No DataSource matches ${given}.`, exitCodes.notFound);
  });
  const versions = new Map(sources.map(({ name, version }) => [name, version]));
  return [...new Set(names)].map((datasource) => ({ ...settings, datasource, version: versions.get(datasource) }));
}

/**
 * Loads the listed transfers, and prints each request once the target has it. With --json, each request is a line of
 * its own, since a run with --follow never ends.
 */
export async function runLoad(
  client: OdpClient,
  settings: Omit<Settings, "datasources">,
  target: Target,
  several: boolean,
  list: TransferList,
  deltas = loadDeltas,
): Promise<void> {
  const { full, follow, wait, gatherRows, json } = settings;
  const options = {
    signal: interruption(),
    follow,
    wait,
    gatherSeconds: settings.gatherSeconds ?? (isDatabase(settings.to) ? 0 : gatherSecondsOfFolder),
    gatherRows,
    onProgress: loadProgress(several && !json),
    onNotice: remark,
  };
  const stacked = new Map<string, number>();
  try {
    showProgress("Opening a request");
    let transfers: Transfer[] = [];
    const relist = async (afresh: boolean): Promise<Transfer[]> => {
      transfers = await list(afresh, options.signal);
      return transfers;
    };
    const requests = full
      ? await loadFull(client, await relist(true), target, options)
      : deltas(client, relist, target, options);
    for await (const loaded of requests) {
      if (loaded.reason && !json) remark(`${loaded.into} has got a new init. ${loaded.reason}`);
      print(json ? JSON.stringify(loaded) : describe(loaded, several));
      stacked.set(loaded.datasource, (stacked.get(loaded.datasource) ?? 0) + loaded.stacked);
    }
    if (stacked.size === 0 && !json) print("No changes.");
    if (stacked.size === 0 && settings.replace && transfers[0]?.mirrors && !json)
      remark("--replace acts only where no delta can go on. --resync PATTERN reloads tables in any case.");
    await reportErrorStacks(target, transfers, stacked);
  } catch (error) {
    if (!options.signal.aborted) throw error;
    // Ctrl-C is the normal end of a run with --follow.
    if (!follow) process.exitCode = exitCodes.interrupted;
  } finally {
    await target.close();
  }
}

/**
 * A table differs from its source while its error stack holds changes, so every run reports them until they are loaded
 * or discarded.
 */
function reportErrorStacks(target: Target, transfers: Transfer[], stackedNow: Map<string, number>): Promise<void> {
  return target.locked(transfers, async (locked) => {
    for (const transfer of transfers) {
      const destination = await locked.destination(transfer);
      const waiting = await destination.waitingChanges();
      if (waiting > 0) process.exitCode = exitCodes.findings;
      if (waiting > (stackedNow.get(transfer.datasource) ?? 0)) {
        remark(
          `The error stack of ${destination.name} still holds ${counted(waiting, "change")}; see "odp load errors".`,
        );
      }
    }
  });
}

function describe({ id, mode, rows, stacked, into }: Loaded, several: boolean): string {
  const stack = stacked > 0 ? ` ${counted(stacked, "change")} went to the error stack; see "odp load errors".` : "";
  return `Loaded ${mode} request ${id}${several ? ` into ${into}` : ""}: ${counted(rows, "row")}.${stack}`;
}

/**
 * Shows the progress of a load. Several inits are committed only together, which can take hours, so `linePerInit`
 * prints a line for each as soon as it is copied.
 */
export function loadProgress(linePerInit: boolean): RunOptions["onProgress"] {
  const extracted = new Map<string, number | undefined>();
  const copied = new Set<number>();
  return ({ id, datasource, mode, status, rows, progress }, done) => {
    if (status === "running") {
      // Only a few members of a composite request are extracted at a time. Those whose count has moved are shown.
      if (progress?.rows && extracted.get(datasource) !== progress.rows)
        showProgress(`${datasource}: extracted ${counted(progress.rows, "row")}`);
      return void extracted.set(datasource, progress?.rows);
    }
    showProgress(`${datasource}: ${count(done)} of ${counted(rows, "row")}`);
    if (!linePerInit || mode === "delta" || done < rows || copied.has(id)) return;
    copied.add(id);
    remark(`${datasource}: copied ${counted(rows, "row")}.`);
  };
}
