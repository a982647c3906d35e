import { type Command, Option } from "commander";
import { assignments, parseId, wholeNumber } from "../options/argument-parsers.ts";
import { clientCommand } from "../options/client-command.ts";
import { withFields, withSelection } from "../options/selection-options.ts";

const actions = (): Promise<typeof import("../load/maintain-target.ts")> => import("../load/maintain-target.ts");

export function loadCommand(): Command {
  const update = new Option("--update <how>", "history keeps every version (default: overwrite, or sum under ADD)");
  const load = clientCommand("load", "Load DataSources into Postgres tables or a folder, exactly once", [
    "odp load ZORDERS --to postgres://localhost/dwh --table orders   # the init, and from then on the deltas",
    "odp load ZORDERS --to postgres://localhost/dwh --table totals --update sum --follow",
    "odp load ZORDERS --to lake/orders --format parquet",
    "odp load ZORDERS ZITEMS '2LIS_11_*' --to postgres://localhost/dwh   # all in one transaction",
    "odp load orders.json --full --replace",
  ]).argument("<transfer...>", "DataSources and patterns, or a .json file that holds them and these options");
  for (const command of [requests(), undo(), empty(), errors(), correct(), discard(), errorRun()])
    load.addCommand(command);
  return withLoadOptions(withFields(withSelection(withTarget(load))))
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .hook("preSubcommand", handDownOptions)
    .addOption(update.choices(["overwrite", "sum", "history"]))
    .option("--full", "load a snapshot instead of deltas; it needs no subscription")
    .option("--replace", "let a full load, or an init where no delta can go on, replace the target's rows")
    .option("--no-initial-data", "skip the rows that are there, and begin with the next change")
    .action(async (transfer, options) => (await import("../load/run-load.ts")).load(transfer, options));
}

/** Adds the flags that `odp load` and `odp replicate` share. */
export function withLoadOptions(command: Command): Command {
  const format = new Option("--format <format>", "of a folder's files; by default ndjson");
  return command
    .addOption(format.choices(["ndjson", "csv", "parquet"]))
    .option("--follow", "go on with each change as it happens")
    .option("--wait <seconds>", "how often to ask a source that is not pushed (default: 15)", wholeNumber(1, 240))
    .option(
      "--gather-seconds <seconds>",
      "the least time between a follower's rounds (default: 60 for a folder, else 0)",
      wholeNumber(0, 86_400),
    )
    .option("--gather-rows <rows>", "waiting changes that start a round sooner (default: 100000)", wholeNumber(1, 1e9))
    .option("--subscriber <name>", "for the first run (default: odp-load)")
    .option("--process <name>", "for the first run (default: made from the target's name)")
    .option("--package-size <changes>", "(default: 10000)", wholeNumber(1, 1_000_000))
    .option(
      "--max-errors <rows>",
      "rejected rows beyond which a request fails (default: 1000, but 0 where tables wait for each other)",
      wholeNumber(0, 1e9),
    );
}

function requests(): Command {
  return transferCommand("requests", "List the requests that the target holds", ["odp load requests orders.json"])
    .option("--limit <count>", "the newest ones", wholeNumber(1, 1e9), 20)
    .action(async (transfer, options) => (await actions()).listRequests(transfer, options));
}

function undo(): Command {
  return transferCommand("undo", "Delete the last deltas from the target, so that the next run loads them again", [
    "odp load undo orders.json --last 2",
  ])
    .option("--last <count>", "how many", wholeNumber(1, 1e9), 1)
    .action(async (transfer, options) => (await actions()).undo(transfer, options));
}

function empty(): Command {
  return transferCommand("empty", "Delete all of the target's rows, and end its subscription", [
    "odp load empty orders.json",
  ]).action(async (transfer, options) => (await actions()).empty(transfer, options));
}

function errors(): Command {
  return transferCommand("errors", "List the error stack: rejected rows, and those that wait behind them", [
    "odp load errors ZORDERS --to postgres://localhost/dwh --table orders",
  ])
    .option("--limit <count>", "the oldest ones", wholeNumber(1, 1e9), 100)
    .action(async (transfer, options) => (await actions()).listErrors(transfer, options));
}

function correct(): Command {
  return transferCommand("correct", "Change a row on the error stack", ["odp load correct orders.json 1 WAERK=EUR"])
    .argument("<id>", "as `odp load errors` shows it", parseId)
    .argument("<values...>", "each as FIELD=VALUE", assignments("FIELD=VALUE"))
    .action(async (transfer, id, values, options) => (await actions()).correct(transfer, id, values, options));
}

function discard(): Command {
  return transferCommand("discard", "Take rows off the error stack without loading them", [
    "odp load discard orders.json 1 2",
  ])
    .argument("<ids...>", "as `odp load errors` shows them", (text, ids: number[] = []) => [...ids, parseId(text)])
    .action(async (transfer, ids, options) => (await actions()).discard(transfer, ids, options));
}

function errorRun(): Command {
  return transferCommand("error-run", "Load the error stack in order, as far as the table now takes it", [
    "odp load error-run orders.json",
  ]).action(async (transfer, options) => (await actions()).errorRun(transfer, options));
}

function transferCommand(name: string, description: string, examples: string[]): Command {
  const command = clientCommand(name, description, examples);
  return withTarget(
    command.argument("<transfer>", "a DataSource, or a .json file that holds its name and these options"),
  );
}

function withTarget(command: Command): Command {
  return command
    .option("--to <target>", "a postgres:// address, or a folder")
    .option("--table <name>", "a table or schema.table (default: the DataSource's name), or a subfolder")
    .option("--schema <name>", "where the tables lie (default: by the search path)");
}

/** Commander lets `load` consume the flags that it knows even after a subcommand's name, so they are passed on. */
function handDownOptions(load: Command, subcommand: Command): void {
  for (const [name, value] of Object.entries(load.opts())) subcommand.setOptionValue(name, value);
}
