import type { Command } from "commander";
import { clientCommand } from "../client-command.ts";

export function applyCommand(): Command {
  return clientCommand("apply <paths...>", "Create or change DataSources from JSON files or folders, all or none", [
    'odp apply ZORDERS.json      # the name is the file\'s, unless the file has a "name"',
    "odp apply datasources/ --dry-run",
    "odp describe ZORDERS --json | odp apply - --url https://odp.example.com",
  ])
    .option("--reset", "allow a change that ends subscriptions and drops data that does not fit")
    .option("--dry-run", "only check them, and tell what each would do")
    .action(async (paths, options) => (await import("../apply-definitions.ts")).apply(paths, options));
}
