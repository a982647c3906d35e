import { type Command, Option } from "commander";

export function withRowOutput(command: Command, outputDoes: string): Command {
  const format = new Option("--format <format>", "(default: a table at a terminal, csv for a .csv file, else ndjson)");
  return command
    .addOption(format.choices(["table", "ndjson", "csv"]).conflicts("json"))
    .option("-o, --output <file>", outputDoes);
}
