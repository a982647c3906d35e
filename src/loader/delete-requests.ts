import { isProblem, type OdpClient } from "../client/client.ts";
import { OdpError } from "../model/errors.ts";
import { endSubscription, requireSameSource } from "./binding.ts";
import { BrokenChain, recordOf } from "./continuity.ts";
import type { LoadedRequest } from "./shipment.ts";
import { Shipment } from "./shipment.ts";
import type { Binding, LockedTarget, Target } from "./target.ts";
import { conflict, type RunOptions, type Transfer } from "./transfer.ts";

/** Runs work on a target that this transfer has loaded before. */
export function inLoadedTarget<Locked extends LockedTarget, Result>(
  target: Target<Locked>,
  transfer: Transfer,
  work: (locked: Locked, binding: Binding) => Promise<Result>,
): Promise<Result> {
  return target.locked((locked) => {
    if (!locked.binding)
      throw new OdpError("not-found", `Nothing was loaded into ${target.name}. Check --to and --table.`);
    requireSameSource(locked, target.name, transfer);
    return work(locked, locked.binding);
  });
}

/** Deletes the last deltas from the target and rewinds the subscription, so that the next run fetches them again. */
export function deleteRequests(
  client: OdpClient,
  transfer: Transfer,
  target: Target,
  count: number,
  options: RunOptions = {},
): Promise<LoadedRequest[]> {
  return inLoadedTarget(target, transfer, async (locked) => {
    // The ledger's oldest entry must stay, since it is the target's new position.
    const deltas = (await locked.ledger()).filter(({ mode }) => mode !== "full").slice(0, -1);
    if (count > deltas.length) {
      throw conflict(
        `Of the requests in ${target.name}, ${deltas.length} can be deleted. To start over, run "odp load empty".`,
      );
    }
    const doomed = deltas.slice(0, count);
    try {
      const source = await client.datasources.get(transfer.datasource);
      const shipments: Shipment[] = [];
      for (const loaded of doomed)
        shipments.push(new Shipment(client, source, await recordOf(client, loaded), options, loaded));
      // The rewind comes first: it is refused once the queue has lost the changes, and from then on it holds them.
      await rewindBefore(client, shipments.at(-1)!);
      await locked.takeBack(shipments);
      return doomed;
    } catch (error) {
      if (error instanceof BrokenChain) throw conflict(`Nothing was deleted from ${target.name}: ${error.message}.`);
      if (!isProblem(error, "data-reorganized")) throw error;
      const why = `the queue no longer has request ${doomed.at(-1)!.id}, so it could not be loaded again`;
      throw new OdpError("data-reorganized", `Nothing was deleted from ${target.name}: ${why}.`);
    }
  });
}

async function rewindBefore({ subscriptions }: OdpClient, { request }: Shipment): Promise<void> {
  const { id, pointer } = await subscriptions.get(request.subscription!);
  if (pointer >= request.from) await subscriptions.rewind(id, request.id);
}

/** Deletes all that was loaded, and ends the subscription. */
export function emptyTarget(client: OdpClient, transfer: Transfer, target: Target): Promise<Binding> {
  return inLoadedTarget(target, transfer, async (locked, binding) => {
    await endSubscription(client, binding);
    await locked.empty();
    return binding;
  });
}
