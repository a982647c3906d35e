import type { OdpClient } from "../client/client.ts";
import { excludedAmong } from "../core/model/source-settings.ts";
import { TransferFailures } from "./error-policy.ts";
import type { Target } from "./target.ts";
import type { Transfer } from "./transfer.ts";

/**
 * Takes excluded columns out of the copy of a table that no round reaches, as when it is dropped or paused. The copy
 * keeps all else as it is. Gives the error if that table stands in the way.
 */
export async function purgeCopy(
  client: OdpClient,
  given: Transfer,
  target: Target,
  signal: AbortSignal | undefined,
): Promise<Error | undefined> {
  // No row is loaded, so those on its error stack may go on waiting.
  const transfer = { ...given, whole: false };
  const source = await client.datasources.get(transfer.datasource, { signal });
  const purging = target.locked(
    [transfer],
    async (locked) => {
      const destination = await locked.destination(transfer);
      const { fields: loaded = [], datasource = source.name } = destination.binding ?? {};
      if (datasource !== source.name) return;
      await destination.discardStage();
      const excluded = excludedAmong(loaded, source);
      const fields = loaded.filter((field) => !excluded.includes(field));
      if (excluded.length > 0)
        await locked.load([], [{ destination, transfer, source: { ...source, fields }, fields }]);
    },
    signal,
  );
  return purging.then(
    () => undefined,
    (error) => (error instanceof TransferFailures ? error : new TransferFailures().add(source.name, error)).first,
  );
}
