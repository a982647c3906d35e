import type { Command } from "commander";
import type { Preview } from "../../client/types.ts";
import { type ConnectionOptions, clientCommand, connect, parseId } from "../client-command.ts";
import { exitCodes } from "../exit-codes.ts";
import { type SelectionOptions, selectionOf, withFields, withSelection } from "../selection-options.ts";
import { counted } from "../terminal/amounts.ts";
import { errorTable, logTable } from "../terminal/listings.ts";
import { report } from "../terminal/output.ts";
import { showProgress } from "../terminal/progress.ts";
import { facts, rowTable } from "../terminal/table.ts";

interface PreviewOptions extends ConnectionOptions, SelectionOptions {
  packageSize: number;
  calls: number;
}

export function previewCommand(): Command {
  const command = clientCommand("preview <datasource>", "Try a file or an extractor, storing nothing", [
    "odp preview ZTICKET_TRAN",
    "odp preview ZBW_SFLI001_DS --select ZCLASS=F --package-size 100 --calls 3",
  ])
    .option("--package-size <rows>", "rows in each call", parseId, 20)
    .option("--calls <count>", "the most calls to make", parseId, 1);

  return withFields(withSelection(command)).action(async (name: string, options: PreviewOptions) => {
    const { fields, packageSize, calls } = options;
    const { extractors } = await connect(options);
    showProgress(`Reading ${name}`);
    const preview = await extractors.preview(name, { selection: selectionOf(options), fields, packageSize, calls });
    report(options, preview, describe);
    if (preview.errors.length > 0) process.exitCode = exitCodes.findings;
  });
}

function describe({ rows, calls, complete, milliseconds, log, errors, ...details }: Preview): (string | false)[] {
  const summary = `${counted(rows.length, "row")} in ${counted(calls.length, "call")} and ${Math.round(milliseconds)} ms.`;
  return [
    rows.length > 0 && rowTable(rows),
    facts(Object.fromEntries(Object.entries(details).map(([name, value]) => [name, JSON.stringify(value)]))),
    log.length > 0 && logTable(log),
    errors.length > 0 && errorTable(errors),
    complete ? summary : `${summary} There may be more.`,
  ];
}
