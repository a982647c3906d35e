import { type Command, InvalidArgumentError } from "commander";
import type { Connection, QueryRequest } from "../../client/types.ts";
import { clientCommand, connect } from "../client-command.ts";
import type { ConnectionOptions } from "../connection-options.ts";
import {
  commaList,
  type SelectionOptions,
  selectionOf,
  withFields,
  withSelection,
  withVariables,
} from "../selection-options.ts";
import { report, reportList } from "../terminal/output.ts";
import { showProgress } from "../terminal/progress.ts";
import { type Columns, rowTable } from "../terminal/table.ts";

type Aggregates = NonNullable<QueryRequest["aggregates"]>;

const connectionColumns: Columns<Connection> = {
  name: ({ name }) => name,
  answers: ({ answers }) => answers,
  error: ({ error }) => error,
};

export function queryCommand(): Command {
  const command = clientCommand("query <datasource>", "Read selected rows or exact totals, without the queue", [
    "odp query 2LIS_11_VAITM --select VBELN=1..3 --fields NETWR",
    "odp query 2LIS_11_VAITM --group-by WAERK --aggregate sum:NETWR,count",
  ])
    .option("--group-by <fields>", "separated by commas", commaList)
    .option("--aggregate <totals>", "sum:FIELD, min:FIELD, max:FIELD or count, separated by commas", addAggregates);

  return withVariables(withFields(withSelection(command))).action(
    async (
      name: string,
      options: ConnectionOptions & SelectionOptions & { groupBy?: string[]; aggregate?: Aggregates },
    ) => {
      const { fields, groupBy, aggregate: aggregates, variable: variables } = options;
      const { extractors } = await connect(options);
      showProgress(`Reading ${name}`);
      const rows = await extractors.query(name, {
        selection: selectionOf(options),
        variables,
        fields,
        groupBy,
        aggregates,
      });
      report(options, rows, () => (rows.length > 0 ? rowTable(rows) : "No row was found."));
    },
  );
}

export function connectionsCommand(): Command {
  return clientCommand("connections", "List the source databases, and whether each answers", [
    "odp connections",
  ]).action(async (options: ConnectionOptions) => {
    const { extractors } = await connect(options);
    const { items } = await extractors.connections();
    reportList(options, items, connectionColumns, "There is none. `odp serve --source NAME=URL` names one.");
  });
}

function addAggregates(text: string, earlier: Aggregates = []): Aggregates {
  const added = commaList(text).map((total) => {
    const [, name, field] = /^(sum|min|max|count)(?::(.+))?$/i.exec(total) ?? [];
    if (name === undefined) throw new InvalidArgumentError("Each must be such as sum:NETWR or count.");
    return { function: name, field };
  });
  return [...earlier, ...added];
}
