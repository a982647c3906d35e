import type { Command } from "commander";
import { clientCommand, connect } from "../client-command.ts";
import type { ConnectionOptions } from "../connection-options.ts";
import { withRowOutput } from "../row-options.ts";
import type { RowOutputOptions } from "../row-output.ts";

export function rowsCommand(): Command {
  const command = clientCommand("rows <datasource>", "Print the current rows, without touching the queue", [
    "odp rows ZORDERS",
    "odp rows ZORDERS --output orders.csv",
  ]);
  return withRowOutput(command, "write this file").action(
    async (name: string, options: ConnectionOptions & RowOutputOptions) => {
      const { printRows } = await import("../print-rows.ts");
      const client = await connect(options);
      await printRows(options, (format) => client.datasources.streamRows(name, { format }));
    },
  );
}
