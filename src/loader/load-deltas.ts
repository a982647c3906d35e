import { setTimeout as sleep } from "node:timers/promises";
import { isProblem, isTransient, type OdpClient, type Request } from "../client/client.ts";
import { hasCode } from "../model/errors.ts";
import { DeltaRound } from "./delta-round.ts";
import type { LoadedRequest } from "./shipment.ts";
import type { Target } from "./target.ts";
import { defaultPackageSize, type RunOptions, type Transfer } from "./transfer.ts";

export interface DeltaOptions extends RunOptions {
  /** Goes on until the signal is aborted, and outlasts outages on both sides. */
  follow?: boolean | undefined;
  /** Seconds that a follower waits for a change before it asks again. */
  wait?: number | undefined;
}

const defaultWaitSeconds = 15;
const mostInterferences = 4;
const longestPause = 15_000;

/** Loads the init and the deltas up to now, and gives each request once the target has it. */
export async function* loadDeltas(
  client: OdpClient,
  transfer: Transfer,
  target: Target,
  options: DeltaOptions = {},
): AsyncGenerator<LoadedRequest, void> {
  const { follow = false, signal, onNotice } = options;
  // The first round does give up, so that a wrong address is an error rather than a silence.
  let patient = false;
  for (let failures = 0, interferences = 0; ; ) {
    try {
      const { request, loaded, stale } = await target.locked(
        (locked) => new DeltaRound(client, transfer, locked, options).run(target.name),
        signal,
      );
      patient = follow;
      if (loaded) yield loaded;
      if (request.status === "ready") await client.requests.confirm(request.id, { signal });
      failures = interferences = 0;
      if (follow) await awaitChange(client, request, transfer, options);
      else if (!stale) return;
    } catch (error) {
      signal?.throwIfAborted();
      // Somebody may have cancelled, rewound or ended something in mid-round. The next round starts from the facts.
      const interfered = isProblem(error, "wrong-status", "not-found");
      const retries = interfered ? ++interferences <= mostInterferences : patient && isOutage(error);
      if (!retries) throw error;
      if (!interfered) onNotice?.(`${(error as Error).message} Trying again.`);
      await sleep(Math.min(50 * 2 ** failures++, longestPause), undefined, { signal });
    }
  }
}

/** Polls outside the target's lock. A request that this opens is handed out again in the next round. */
async function awaitChange(
  { requests }: OdpClient,
  { subscription }: Request,
  { packageSize = defaultPackageSize }: Transfer,
  { wait = defaultWaitSeconds, signal }: DeltaOptions,
): Promise<void> {
  const askedAt = performance.now();
  try {
    const { status } = await requests.open(subscription!, { packageSize, wait }, { signal });
    // A provider that is shutting down answers a long poll at once.
    if (status === "confirmed") await sleep(Math.max(askedAt + 1000 - performance.now(), 0), undefined, { signal });
  } catch (error) {
    // The next round finds out what a refusal means for the target.
    if (!isProblem(error, "not-found", "data-reorganized")) throw error;
  }
}

function isOutage(error: unknown): boolean {
  return (
    isTransient(error) || isProblem(error, "extraction-failed", "lease-held") || hasCode(error, "database-unavailable")
  );
}
