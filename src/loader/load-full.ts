import type { DataSource, OdpClient, Request } from "../client/client.ts";
import { bindingFor, requireSameSource } from "./binding.ts";
import { TransferFailures } from "./error-policy.ts";
import { RequestRows } from "./request-rows.ts";
import type { Destination, Load, Loaded, Target } from "./target.ts";
import { conflict, defaultPackageSize, hasKey, type RunOptions, type Transfer } from "./transfer.ts";

/**
 * Loads full requests, which need no subscription. In a destination that is loaded by deltas this is a repair, which
 * leaves the position unchanged.
 */
export async function loadFull(
  client: OdpClient,
  transfers: Transfer[],
  target: Target,
  options: RunOptions = {},
): Promise<Loaded[]> {
  const { signal, onProgress } = options;
  const { requests } = client;
  const opened: Request[] = [];

  async function plan(destination: Destination, transfer: Transfer): Promise<Load> {
    const { datasource, selection, fields, packageSize = defaultPackageSize } = transfer;
    requireSameSource(destination, transfer);
    const source = await client.datasources.get(datasource, { signal });
    await requireNoHarm(destination, transfer, source);
    const binding = await bindingFor(
      destination,
      transfer,
      source,
      destination.last ? destination.binding!.update : "overwrite",
    );
    // The request is opened under the target's lock, or its rows could overwrite those of a newer delta.
    opened.push(await requests.openFull(datasource, { selection, fields, packageSize }, { signal }));
    const request = await requests.settle(opened.at(-1)!, {
      signal,
      onProgress: (running) => onProgress?.(running, 0),
    });
    requireNotOlder(destination, request);
    // Reading the source may have changed the fields.
    const rows = new RequestRows(client, await client.datasources.get(datasource, { signal }), request, options);
    return { destination, rows, binding, replace: transfer.replace ?? false, transfer };
  }

  try {
    const loaded = await target.locked(
      transfers,
      async (locked) => {
        const loads: Load[] = [];
        for (const transfer of transfers) loads.push(await plan(await locked.destination(transfer), transfer));
        return (await locked.load(loads, [])).loaded;
      },
      signal,
    );
    for (const { id } of loaded) await requests.confirm(id);
    return loaded;
  } catch (error) {
    await Promise.allSettled(opened.map(({ id }) => requests.cancel(id, { retries: 0 })));
    throw error instanceof TransferFailures ? error.first : error;
  }
}

async function requireNoHarm(destination: Destination, transfer: Transfer, source: DataSource): Promise<void> {
  const { name, binding, last } = destination;
  const { replace, update, selection, format = binding?.format } = transfer;
  if (binding?.update === "history")
    throw conflict(`${name} keeps a history, and a full load has no versions. Load it without --full.`);
  if (last && (replace || binding!.update === "sum" || !hasKey(source))) {
    const harm = replace ? "replace the rows that they build on" : "be counted again by the next of them";
    throw conflict(`${name} is loaded by deltas, and a full load would ${harm}. Run "odp load empty" on it first.`);
  }
  if ((replace && !selection) || !(last || (await destination.hasRows()))) return;
  if (binding && format !== binding.format) {
    throw conflict(
      `${name} holds ${binding.format} files. To put ${format} in their place, load all rows with --replace.`,
    );
  }
  if (!replace && destination.upserts && (update === "sum" || !hasKey(source))) {
    const why = update === "sum" ? "summing" : `${source.name} has no key, so`;
    throw conflict(`${name} holds rows, and ${why} a full load would double them. Add --replace.`);
  }
}

/**
 * Refuses a full request that is older than the destination, since no later delta would repair the rows that it
 * overwrites. That happens with a setup table, which holds the rows as they were when it was filled.
 */
function requireNotOlder({ name, last }: Destination, { datasource, to, details }: Request): void {
  if (!last || to >= last.to) return;
  const remedy = details.setupTable
    ? `Fill the setup table anew with "odp setup-table fill ${datasource}", and load again.`
    : "Run a delta load, which says how to go on.";
  throw conflict(
    `The full request of ${datasource} shows position ${to} of its queue, and ${name} is at ${last.to} already. ` +
      `Its rows are older than the target's, so none was loaded. ${remedy}`,
  );
}
