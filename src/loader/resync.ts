import type { OdpClient } from "../client/client.ts";
import { findSubscription } from "./binding.ts";
import { blameFor } from "./error-policy.ts";
import { type DeltaOptions, loadDeltas } from "./load-deltas.ts";
import type { Binding, Loaded, Target } from "./target.ts";
import type { TransferList } from "./transfer.ts";

/** Gives the transfers that ask for it a new init, and then loads all. Readers see the old rows until the new ones are committed. */
export async function* resyncAndLoad(
  client: OdpClient,
  list: TransferList,
  target: Target,
  options: DeltaOptions = {},
): AsyncGenerator<Loaded, void> {
  const { signal, onNotice } = options;
  const transfers = (await list(true)).filter(({ resync }) => resync);
  const bindings = await target.locked(
    transfers,
    async (locked) => {
      const found: Binding[] = [];
      for (const transfer of transfers) {
        const { binding } = await locked.destination(transfer);
        if (binding?.datasource === transfer.datasource) found.push(binding);
      }
      return found;
    },
    signal,
  );
  // An init would skip the versions that wait in the queue. But it may also be what mends the table.
  if (bindings.some(({ update }) => update === "history")) {
    try {
      yield* loadDeltas(client, list, target, { ...options, follow: false });
    } catch (error) {
      if (blameFor(error) !== "table" && blameFor(error) !== "row") throw error;
      onNotice?.("The waiting changes cannot be loaded first, so the history gets only their outcome.");
    }
  }
  for (const binding of bindings) {
    const subscription = await findSubscription(client, binding, { signal });
    if (subscription) await client.subscriptions.resync(subscription.id, { signal });
  }
  yield* loadDeltas(client, list, target, options);
}
