import type { Command } from "commander";
import { allItems } from "../../client/pages.ts";
import type { DataSource, Field } from "../../client/types.ts";
import { clientCommand, connect } from "../client-command.ts";
import type { ConnectionOptions } from "../connection-options.ts";
import { report, reportList } from "../terminal/output.ts";
import { type Columns, facts, table } from "../terminal/table.ts";

const datasourceColumns: Columns<DataSource> = {
  name: ({ name }) => name,
  source: ({ source }) => source.kind,
  delta: ({ deltaProcess }) => deltaProcess,
  fields: ({ fields }) => fields.length,
  released: ({ released }) => released,
  description: ({ description }) => description,
};

const fieldColumns: Columns<Field> = {
  field: ({ name }) => name,
  type: ({ type, length, decimals }) => (length ? `${type} ${length}${decimals ? `,${decimals}` : ""}` : type),
  traits: (field) =>
    [
      field.key && "key",
      field.keyFigure && "key figure",
      field.unitField && `in ${field.unitField}`,
      field.conversion,
      field.transfer ? field.selectable && "selectable" : "not transferred",
    ]
      .filter(Boolean)
      .join(", "),
  label: ({ label }) => label,
};

export function listCommand(): Command {
  return clientCommand("list [pattern]", "List DataSources", ["odp list", "odp list '2LIS*'"]).action(
    async (pattern: string | undefined, options: ConnectionOptions) => {
      const client = await connect(options);
      const found = await allItems((page) => client.datasources.list({ ...page, pattern }));
      reportList(options, found, datasourceColumns, "No DataSource was found. `odp apply` defines one.");
    },
  );
}

export function describeCommand(): Command {
  return clientCommand("describe <datasource>", "Show a DataSource and its fields", [
    "odp describe ZORDERS",
    "odp describe ZORDERS --json > ZORDERS.json   # to edit and apply",
  ]).action(async (name: string, options: ConnectionOptions) => {
    const client = await connect(options);
    report(options, await client.datasources.get(name), describe);
  });
}

export function deleteCommand(): Command {
  return clientCommand("delete <datasource>", "Delete a DataSource with its data", ["odp delete ZORDERS"])
    .option("--force", "also end its subscriptions")
    .action(async (name: string, options: ConnectionOptions & { force?: boolean }) => {
      const client = await connect(options);
      await client.datasources.delete(name, { force: options.force });
      report(options, { deleted: name }, () => `Deleted ${name}.`);
    });
}

export function describe(datasource: DataSource): string[] {
  const { kind, ...settings } = datasource.source;
  return [
    facts({
      Name: datasource.name,
      Description: datasource.description,
      Semantics: datasource.semantics,
      "Delta process": datasource.deltaProcess,
      Source: Object.keys(settings).length > 0 ? `${kind} ${JSON.stringify(settings)}` : kind,
      Released: datasource.released,
      Version: datasource.version,
    }),
    table(datasource.fields, fieldColumns),
  ];
}
