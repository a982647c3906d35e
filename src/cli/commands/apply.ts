import type { Command } from "commander";
import { ProblemError } from "../../client/errors.ts";
import type { Defined } from "../../client/types.ts";
import { clientCommand, connect } from "../client-command.ts";
import type { ConnectionOptions } from "../connection-options.ts";
import { print } from "../terminal/output.ts";
import { showProgress } from "../terminal/progress.ts";

export function applyCommand(): Command {
  return clientCommand("apply <paths...>", "Create or change DataSources from JSON files, or from folders of them", [
    'odp apply ZORDERS.json      # the name is the file\'s, unless the file has a "name"',
    "odp apply datasources/",
    "odp describe ZORDERS --json | odp apply - --url https://odp.example.com",
  ])
    .option("--reset", "allow a change that ends subscriptions and drops data that does not fit")
    .action(async (paths: string[], options: ConnectionOptions & { reset?: boolean }) => {
      const { readDefinitions } = await import("../definition-files.ts");
      const definitions = await readDefinitions(paths);
      const client = await connect(options);
      const applied: Defined[] = [];
      try {
        for (const { name, file, definition } of definitions) {
          showProgress(`Applying ${file}`);
          const defined = await client.datasources.define(name, definition, { reset: options.reset }).catch((error) => {
            throw error instanceof ProblemError
              ? Object.assign(error, { message: `${file}: ${error.message}` })
              : error;
          });
          applied.push(defined);
          if (!options.json) print(`${defined.name} ${defined.effect}`);
        }
      } finally {
        // After a refusal too, a script must learn which ones went through.
        if (options.json) print(JSON.stringify(applied, null, 2));
      }
    });
}
