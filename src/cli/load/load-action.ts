import { allItems, type OdpClient } from "../../client/client.ts";
import type { ListedTransfer } from "../../loader/transfer.ts";
import { connect } from "../client-command.ts";
import { CommandError, exitCodes } from "../exit-codes.ts";
import { runLoad } from "./run-load.ts";
import { type Flags, isPattern, namesSeveral, type Settings, settingsOf, usage } from "./settings.ts";

export async function load(operands: string[], flags: Flags): Promise<void> {
  const settings = await settingsOf(operands, flags);
  const { full, follow, table, fields } = settings;
  const several = namesSeveral(settings);
  if (full && follow) throw usage("A full load has no changes to follow. Leave out one.");
  if (!settings.initialData && (full || settings.replace)) {
    throw usage("--no-initial-data loads only changes. Leave out --full and --replace.");
  }
  if (several && (table !== undefined || fields)) {
    throw usage("--table and --fields are for one DataSource. Several get a table each, which --schema can place.");
  }
  const client = await connect(settings);
  await runLoad(client, settings, several, () => listTransfers(client, settings));
}

async function listTransfers(client: OdpClient, settings: Settings): Promise<ListedTransfer[]> {
  const transfers = new Map<string, ListedTransfer>();
  for (const name of settings.datasources.map((given) => given.toUpperCase())) {
    const found = await allItems((page) => client.datasources.list({ ...page, pattern: name }));
    const released = found.filter(({ released }) => released);
    // A name that is not found stays, so that it fails by itself and with the provider's message.
    if (!isPattern(name)) transfers.set(name, { ...settings, datasource: name, version: found[0]?.version });
    else if (released.length === 0) throw new CommandError(`No DataSource matches ${name}.`, exitCodes.notFound);
    for (const { name: datasource, version } of released)
      transfers.set(datasource, { ...settings, datasource, version });
  }
  return [...transfers.values()];
}
