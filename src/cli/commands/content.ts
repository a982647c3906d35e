import type { Command } from "commander";
import { allItems } from "../../client/pages.ts";
import type { Activation, StandardSource } from "../../client/types.ts";
import { clientCommand, commandGroup, connect } from "../client-command.ts";
import type { ConnectionOptions } from "../connection-options.ts";
import { commaList } from "../selection-options.ts";
import { report, reportList } from "../terminal/output.ts";
import { showProgress } from "../terminal/progress.ts";
import type { Columns } from "../terminal/table.ts";

const columns: Columns<StandardSource> = {
  name: ({ name }) => name,
  application: ({ application }) => application,
  active: ({ active }) => active,
  description: ({ description }) => description,
};

export function contentCommand(): Command {
  return commandGroup("content", "List and activate standard DataSources", [list(), activate()]);
}

function list(): Command {
  return clientCommand("list", "List the standard DataSources", ["odp content"]).action(
    async (options: ConnectionOptions) => {
      const { content } = await connect(options);
      reportList(options, await allItems((page) => content.list(page)), columns, "There are none.");
    },
  );
}

function activate(): Command {
  return clientCommand("activate <name>", "Activate a standard DataSource", [
    "odp content activate 2LIS_11_VAHDR --transfer ERDAT,KUNNR --no-sample-data",
  ])
    .option("--transfer <fields>", "the fields to extract, besides the key (default: all)", commaList)
    .option("--no-sample-data", "post no sample rows")
    .option("--reset", "allow a change that ends subscriptions")
    .action(async (name: string, options: ConnectionOptions & Activation & { reset?: boolean }) => {
      const { transfer, sampleData, reset } = options;
      const { content } = await connect(options);
      showProgress(`Activating ${name}`);
      report(options, await content.activate(name, { transfer, sampleData }, { reset }), () => `${name} is active.`);
    });
}
