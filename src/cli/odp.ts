#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { applyCommand } from "./commands/apply.ts";
import { checkConnectorCommand } from "./commands/check-connector.ts";
import { collectiveRunCommand } from "./commands/collective-run.ts";
import { contentCommand } from "./commands/content.ts";
import { deleteCommand, describeCommand, listCommand } from "./commands/datasources.ts";
import { filesCommand } from "./commands/files.ts";
import { importCommand } from "./commands/import.ts";
import { labCommand } from "./commands/lab.ts";
import { loadCommand } from "./commands/load.ts";
import { massRunCommand } from "./commands/mass-run.ts";
import { postCommand } from "./commands/post.ts";
import { previewCommand } from "./commands/preview.ts";
import { followCommand, pullCommand } from "./commands/pull.ts";
import { connectionsCommand, queryCommand } from "./commands/query.ts";
import { queueCommand, queuesCommand } from "./commands/queues.ts";
import { reorganizeCommand, retentionCommand } from "./commands/reorganize.ts";
import { replicateCommand } from "./commands/replicate.ts";
import { replicationsCommand } from "./commands/replications.ts";
import { cancelCommand, requestCommand, requestsCommand } from "./commands/requests.ts";
import { rowsCommand } from "./commands/rows.ts";
import { setupTableCommand } from "./commands/setup-table.ts";
import { rewindCommand, subscribeCommand, subscriptionsCommand, unsubscribeCommand } from "./commands/subscriptions.ts";
import { traceCommand } from "./commands/trace.ts";
import { usersCommand } from "./commands/users.ts";
import { verifyCommand } from "./commands/verify.ts";
import { exitCodes } from "./exit-codes.ts";
import { serveCommand } from "./serve.ts";

const sections: Record<string, Command[]> = {
  "Running:": [serveCommand(), usersCommand()],
  "DataSources:": [
    listCommand(),
    describeCommand(),
    applyCommand(),
    importCommand(),
    deleteCommand(),
    postCommand(),
    rowsCommand(),
    previewCommand(),
    queryCommand(),
    traceCommand(),
    filesCommand(),
    connectionsCommand(),
    replicationsCommand(),
  ],
  "Consuming:": [
    pullCommand(),
    followCommand(),
    loadCommand(),
    replicateCommand(),
    verifyCommand(),
    subscribeCommand(),
    unsubscribeCommand(),
    rewindCommand(),
  ],
  "Queues:": [
    queuesCommand(),
    queueCommand(),
    subscriptionsCommand(),
    requestsCommand(),
    requestCommand(),
    cancelCommand(),
    reorganizeCommand(),
    retentionCommand(),
  ],
  "Logistics:": [contentCommand(), setupTableCommand(), collectiveRunCommand(), massRunCommand()],
  "Testing:": [labCommand(), checkConnectorCommand()],
};

const examples = `
Examples:
  odp serve                                  # in one terminal
  odp list                                   # in another
  odp pull 0CUSTOMER_TEXT --subscriber ME
  odp pull --help`;

const program = new Command("odp")
  .description("Operational Data Provisioning without an SAP system")
  .version(createRequire(import.meta.url)("../../package.json").version)
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .helpCommand(false)
  .addHelpText("after", examples);
for (const [heading, commands] of Object.entries(sections)) {
  for (const command of commands) program.addCommand(command.helpGroup(heading));
}

function exitOnMisuse(command: Command): void {
  command.showHelpAfterError("Add --help to see how it is used.");
  command.exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : exitCodes.usage));
  command.commands.forEach(exitOnMisuse);
}
exitOnMisuse(program);

let json = false;
program.hook("preAction", (_, command) => {
  json = command.opts().json === true;
});
// A reader such as `head` may go before the end. Whoever must know of that waits for its own write.
process.stdout.on("error", (error) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  const { reportFailure } = await import("./report-failure.ts");
  process.exitCode = reportFailure(error as Error, json);
}
