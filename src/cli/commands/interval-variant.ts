import type { Command } from "commander";
import { allItems } from "../../client/pages.ts";
import type { IntervalVariant, NewIntervalVariant } from "../../client/types.ts";
import { clientCommand, connect, parseId } from "../client-command.ts";
import type { ConnectionOptions } from "../connection-options.ts";
import { CommandError, exitCodes } from "../exit-codes.ts";
import { report, reportList } from "../terminal/output.ts";
import { type Columns, table } from "../terminal/table.ts";

const columns: Columns<IntervalVariant> = {
  name: ({ name }) => name,
  intervals: ({ intervals }) => intervals,
  length: ({ intervalLength }) => intervalLength,
};

export function variantCommand(): Command {
  return clientCommand("variant [name]", "List, show or store interval variants", [
    "odp mass-run variant PAY15 --intervals 15",
  ])
    .option("--intervals <count>", "cut the 999 subareas into this many", parseId)
    .option("--interval-length <subareas>", "or into intervals of this length", parseId)
    .action(async (name: string | undefined, options: ConnectionOptions & NewIntervalVariant) => {
      const { intervals, intervalLength } = options;
      const stores = intervals ?? intervalLength;
      if (stores && name === undefined) throw new CommandError("Name the variant to store.", exitCodes.usage);
      const { intervalVariants: variants } = await connect(options);
      if (name === undefined) {
        return reportList(options, await allItems((page) => variants.list(page)), columns, "There is no variant yet.");
      }
      const variant = await (stores ? variants.put(name, { intervals, intervalLength }) : variants.get(name));
      report(options, variant, () => table([variant], columns));
    });
}
