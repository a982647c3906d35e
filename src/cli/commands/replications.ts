import type { Command } from "commander";
import { allItems } from "../../client/pages.ts";
import type { ReplicatedTable, Replication } from "../../client/types.ts";
import { clientCommand, commandGroup, connect } from "../client-command.ts";
import type { ConnectionOptions } from "../connection-options.ts";
import { report, reportList } from "../terminal/output.ts";
import { type Columns, facts, table } from "../terminal/table.ts";

const lagOf = ({ log }: Replication): string | null => log && `${log.lagSeconds.toFixed(1)} s`;
const heldBackOf = ({ log }: Replication): string | null => log && `${(log.heldBackBytes / 1024 ** 2).toFixed(1)} MiB`;

const columns: Columns<Replication> = {
  name: ({ name }) => name,
  connection: ({ connection }) => connection,
  method: ({ method }) => method,
  tables: ({ tables }) => tables.length,
  failed: ({ tables }) => tables.filter(({ status }) => status === "failed").length,
  lag: lagOf,
  "log held back": heldBackOf,
  flags: ({ flags }) => flags.join(", "),
};

const tableColumns: Columns<ReplicatedTable> = {
  table: ({ schema, table }) => `${schema}.${table}`,
  datasource: ({ datasource }) => datasource,
  method: ({ method }) => method,
  status: ({ status }) => status,
  error: ({ error }) => error,
};

export function replicationsCommand(): Command {
  return commandGroup("replications", "List, show and delete replications", [list(), show(), remove()]);
}

function list(): Command {
  return clientCommand("list", "List replications", ["odp replications"]).action(async (options: ConnectionOptions) => {
    const { replications } = await connect(options);
    const all = await allItems((page) => replications.list(page));
    reportList(options, all, columns, "There is no replication. odp replicate starts one.");
  });
}

function show(): Command {
  return clientCommand("show <name>", "Show a replication's tables, lag and failures", [
    "odp replications show shop",
  ]).action(async (name: string, options: ConnectionOptions) => {
    const { replications } = await connect(options);
    report(options, await replications.get(name), (replication) => [
      facts({
        Connection: replication.connection,
        Method: replication.method,
        Tables: replication.include.join(", "),
        Excluded: replication.exclude.join(", "),
        Slot: replication.log?.slot,
        Lag: lagOf(replication),
        "Log held back": heldBackOf(replication),
        Flags: replication.flags.join(", "),
        Error: replication.error,
      }),
      replication.tables.length > 0 ? table(replication.tables, tableColumns) : "No table matches yet.",
    ]);
  });
}

function remove(): Command {
  return clientCommand("delete <name>", "Delete a replication, its DataSources, and its slot or triggers", [
    "odp replications delete shop --force",
  ])
    .option("--force", "also if its DataSources have subscriptions, as they do once it was loaded")
    .action(async (name: string, options: ConnectionOptions & { force?: boolean }) => {
      const { replications } = await connect(options);
      await replications.delete(name, { force: options.force });
      report(options, { deleted: name }, () => `Deleted the replication ${name}.`);
    });
}
