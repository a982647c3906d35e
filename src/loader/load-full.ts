import type { DataSource, OdpClient, Request } from "../client/client.ts";
import { bindingFor, requireSameSource } from "./binding.ts";
import type { LoadedRequest } from "./shipment.ts";
import { Shipment } from "./shipment.ts";
import type { LockedTarget, Target } from "./target.ts";
import { conflict, defaultMaxErrors, defaultPackageSize, type RunOptions, type Transfer } from "./transfer.ts";

/** Loads a snapshot, which needs no subscription. Beside deltas it is a repair, and leaves their position alone. */
export async function loadFull(
  client: OdpClient,
  transfer: Transfer,
  target: Target,
  options: RunOptions = {},
): Promise<LoadedRequest> {
  const { datasource, selection, fields, packageSize = defaultPackageSize } = transfer;
  const { replace = false, maxErrors = defaultMaxErrors } = transfer;
  const { signal, onProgress } = options;
  const { requests } = client;
  let opened: Request | undefined;
  try {
    const loaded = await target.locked(async (locked) => {
      requireSameSource(locked, target.name, transfer);
      const source = await client.datasources.get(datasource, { signal });
      await requireNoHarm(locked, target.name, transfer, source);
      const binding = await bindingFor(locked, transfer, source, locked.last ? locked.binding!.update : "overwrite");
      // It is opened under the lock, or it could overwrite a delta that is newer than itself.
      opened = await requests.openFull(datasource, { selection, fields, packageSize }, { signal });
      const request = await requests.settle(opened, { signal, onProgress: (running) => onProgress?.(running, 0) });
      return locked.load(new Shipment(client, source, request, options), { binding, replace, maxErrors });
    }, signal);
    await requests.confirm(loaded.id);
    return loaded;
  } catch (error) {
    if (opened) await requests.cancel(opened.id, { retries: 0 }).catch(() => {});
    throw error;
  }
}

async function requireNoHarm(
  target: LockedTarget,
  name: string,
  transfer: Transfer,
  source: DataSource,
): Promise<void> {
  const { binding, last } = target;
  const { replace, update, format = binding?.format } = transfer;
  if (last && (replace || binding!.update === "sum" || !source.fields.some(({ key }) => key))) {
    const harm = replace ? "replace the rows that they build on" : "be counted again by the next of them";
    throw conflict(`${name} is loaded by deltas, and a full load would ${harm}. Run "odp load empty" on it first.`);
  }
  if (replace || !(last || (await target.hasRows()))) return;
  if (binding && format !== binding.format) {
    throw conflict(`${name} holds ${binding.format} files. Add --replace to put ${format} in their place.`);
  }
  if (target.upserts && (update === "sum" || !source.fields.some(({ key }) => key))) {
    const why = update === "sum" ? "summing" : `${source.name} has no key, so`;
    throw conflict(`${name} holds rows, and ${why} a full load would double them. Add --replace.`);
  }
}
