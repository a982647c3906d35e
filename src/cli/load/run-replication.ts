import {
  allItems,
  isProblem,
  type OdpClient,
  type Replication,
  type ReplicationSettings,
} from "../../client/client.ts";
import type { ListedTransfer } from "../../loader/transfer.ts";
import { connect } from "../options/client-command.ts";
import { CommandError, exitCodes } from "../terminal/exit-codes.ts";
import { table } from "../terminal/layout.ts";
import { remark, report, showProgress } from "../terminal/output.ts";
import { openTarget } from "./open-target.ts";
import { runLoad } from "./run-load.ts";
import { type Flags, usage } from "./transfer-settings.ts";

type ReplicateFlags = Flags & Omit<ReplicationSettings, "connection"> & { force?: boolean };

/** Runs `odp replicate`: defines the replication, and with --to also loads its tables. */
export async function replicate(connection: string, flags: ReplicateFlags): Promise<void> {
  const { to, follow, schema, format, replace, keepGoing } = flags;
  if (to === undefined && (follow || schema || format || replace || keepGoing)) {
    throw usage("--follow, --schema, --format, --replace and --keep-going are for loading. Add --to.");
  }
  // The target is opened first, so that a wrong --to fails before a replication slot is made in the source.
  const target = to === undefined ? undefined : await openTarget({ ...flags, to }, true);
  const client = await connect(flags);
  const replication = await putReplication(client, connection, flags);
  if (!target) return show(replication, flags);

  const settings = { ...flags, to: to! };
  let versions = new Map<string, number>();
  let listed: Set<string> | undefined;
  let [problems, remarks]: [string[], string[]] = [[], []];
  await runLoad(client, settings, target, true, async (afresh) => {
    // The versions are read first, so that none is newer than the name of its table.
    const sources = await allItems((page) => client.datasources.list({ ...page, pattern: `${replication.prefix}*` }));
    const hasChanged = sources.some(({ name, version }) => versions.get(name) !== version);
    versions = new Map(sources.map(({ name, version }) => [name, version]));
    const current = await client.replications.get(replication.name, { refresh: afresh || hasChanged });
    const earlier = remarks;
    problems = problemsOf(keepGoing ? current : { ...current, tables: [] });
    remarks = [...problems, ...droppedOf(current)];
    for (const text of remarks) if (!earlier.includes(text)) remark(text);
    // The first read of a table that joins later may take long, and a request that included it would wait as long.
    const tables = current.tables.filter(
      ({ status, datasource }) => status !== "starting" || (listed?.has(datasource) ?? true),
    );
    listed = new Set(tables.map(({ datasource }) => datasource));
    return transfersOf({ ...current, tables }, versions, settings);
  });
  if (!follow && problems.length > 0) process.exitCode = exitCodes.failed;
}

/**
 * Creates or changes the replication. A setting without a flag keeps its value, so a run without such flags needs no
 * right to change the replication.
 */
async function putReplication(client: OdpClient, connection: string, flags: ReplicateFlags): Promise<Replication> {
  const kept = await client.replications.get(connection, { refresh: flags.to === undefined }).catch((error) => {
    if (!isProblem(error, "not-found")) throw error;
  });
  if (kept && [flags.tables, flags.exclude, flags.prefix, flags.method].every((flag) => flag === undefined))
    return kept;
  const {
    tables = kept?.include,
    exclude = kept?.exclude,
    prefix = kept?.prefix,
    method = kept?.method,
    force,
  } = flags;
  showProgress(`Looking at the tables of ${connection}`);
  return client.replications.put(connection, { connection, tables, exclude, prefix, method }, { force });
}

function transfersOf(
  { name, tables }: Replication,
  versions: Map<string, number>,
  settings: Flags & { to: string },
): ListedTransfer[] {
  if (tables.length === 0 && !settings.follow) {
    throw new CommandError(`The replication ${name} has no table. Check --tables and --exclude.`, exitCodes.notFound);
  }
  const placed = ({ schema, table }: { schema: string; table: string }) => ({
    schema: settings.schema ?? schema,
    table,
  });
  return tables
    .filter(({ status }) => status !== "dropped" && !(status === "failed" && settings.keepGoing))
    .map((member) => ({
      ...settings,
      ...placed(member),
      datasource: member.datasource,
      keyOrder: member.primaryKey,
      version: versions.get(member.datasource),
      whole: !settings.keepGoing,
      mirrors: {
        title: `${member.schema}.${member.table}`,
        formerNames: member.formerNames.map(placed),
        failure: member.error,
      },
    }));
}

function droppedOf({ tables }: Replication): string[] {
  return tables
    .filter(({ status }) => status === "dropped")
    .map(
      ({ schema, table }) =>
        `${schema}.${table} was dropped in the source. Any copy of it is kept as it was. To hear no more of it, add it to --exclude, with --force.`,
    );
}

function problemsOf({ connection, error, tables }: Replication): string[] {
  const failed = tables.filter(({ status }) => status === "failed");
  return [
    ...(error ? [`${connection} cannot be read: ${error}`] : []),
    ...failed.map(({ schema, table, error }) => `${schema}.${table} is left out for now: ${error}`),
  ];
}

function show(replication: Replication, flags: Flags): void {
  const problems = problemsOf(replication);
  report(flags, replication, ({ tables }) => [
    tables.length === 0
      ? "No table matches yet."
      : table(tables, {
          table: ({ schema, table }) => `${schema}.${table}`,
          datasource: ({ datasource }) => datasource,
          status: ({ status }) => status,
        }),
    [...problems, ...droppedOf(replication)].join("\n"),
  ]);
  if (problems.length > 0) process.exitCode = exitCodes.failed;
}
