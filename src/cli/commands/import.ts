import type { Command } from "commander";
import type { ImportQuery } from "../../client/types.ts";
import { clientCommand, connect } from "../client-command.ts";
import type { ConnectionOptions } from "../connection-options.ts";
import { report } from "../terminal/output.ts";
import { describe } from "./datasources.ts";

type ImportOptions = ConnectionOptions & Omit<ImportQuery, "reset"> & { reset?: boolean };

export function importCommand(): Command {
  return clientCommand("import <file>", "Mirror an OData service from its $metadata", [
    "odp import metadata.xml --name ZORDERS --key VBELN",
  ])
    .option("--name <name>", "of the DataSource (default: from the set's name)")
    .option("--entity-set <name>", "which set to mirror, if there are several")
    .option("--service <name>", "the name to serve it under (default: its own)")
    .option("--key <properties>", "to store rows by, separated by commas; empty for no key")
    .option("--delta-process <name>", "such as ABR")
    .option("--reset", "allow a change that ends subscriptions and drops data that does not fit")
    .action(async (path: string, options: ImportOptions) => {
      const { name, entitySet, service, key, deltaProcess, reset } = options;
      const { openInput } = await import("../input-file.ts");
      const { datasources } = await connect(options);
      const query = { name, entitySet, service, key, deltaProcess, reset };
      report(options, await datasources.import(await openInput(path), query), describe);
    });
}
