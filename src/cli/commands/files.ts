import { basename } from "node:path";
import type { Command } from "commander";
import { allItems } from "../../client/pages.ts";
import type { Upload } from "../../client/types.ts";
import { size } from "../../model/amounts.ts";
import { clientCommand, commandGroup, connect } from "../client-command.ts";
import type { ConnectionOptions } from "../connection-options.ts";
import { fileOptionsOf, withFileOptions } from "../file-options.ts";
import { moment } from "../terminal/moment.ts";
import { report, reportList } from "../terminal/output.ts";
import { showProgress } from "../terminal/progress.ts";
import { type Columns, table } from "../terminal/table.ts";

const columns: Columns<Upload> = {
  name: ({ name }) => name,
  size: ({ bytes }) => size(bytes),
  uploaded: ({ uploadedAt }) => moment(uploadedAt),
  "read by": ({ datasources }) => datasources.join(", "),
};

export function filesCommand(): Command {
  return commandGroup("files", "Manage the uploads that file sources read", [list(), upload(), propose(), remove()]);
}

function list(): Command {
  return clientCommand("list", "List uploads", ["odp files"]).action(async (options: ConnectionOptions) => {
    const { files } = await connect(options);
    reportList(options, await allItems((page) => files.list(page)), columns, "Nothing was uploaded.");
  });
}

function upload(): Command {
  return clientCommand("upload <file>", "Upload a file, in place of one with the same name", [
    "odp files upload export-0104.csv --name tickets.csv",
  ])
    .option("--name <name>", "the name that DataSources know it by (default: the file's)")
    .action(async (path: string, options: ConnectionOptions & { name?: string }) => {
      const { openInput } = await import("../input-file.ts");
      const { files } = await connect(options);
      const body = await openInput(path);
      showProgress(`Uploading ${path}`);
      report(options, await files.upload(options.name ?? basename(path), body), (stored) => table([stored], columns));
    });
}

function propose(): Command {
  const command = clientCommand("propose <name>", "Print a definition that fits an upload", [
    "odp files propose tickets.csv > ZTICKETS.json && odp apply ZTICKETS.json",
  ]);
  return withFileOptions(command).action(async (name: string, options: ConnectionOptions) => {
    const { files } = await connect(options);
    showProgress(`Reading ${name}`);
    report({ json: true }, await files.propose(name, fileOptionsOf(options)), String);
  });
}

function remove(): Command {
  return clientCommand("delete <name>", "Delete an upload", ["odp files delete tickets.csv"]).action(
    async (name: string, options: ConnectionOptions) => {
      const { files } = await connect(options);
      await files.delete(name);
      report(options, { deleted: name }, () => `Deleted ${name}.`);
    },
  );
}
