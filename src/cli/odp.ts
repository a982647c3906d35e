#!/usr/bin/env node
import { Command } from "commander";
import { exitCodes } from "./exit-codes.ts";
import { serveCommand } from "./serve.ts";

const sections: Record<string, Command[]> = {
  "Running:": [serveCommand()],
};

const program = new Command("odp").description("Operational Data Provisioning without an SAP system");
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
