import { type CompositeRequest, isProblem, type OdpClient, ProblemError } from "../client/client.ts";
import { OdpError } from "../core/model/errors.ts";
import { blameFor, TransferFailures } from "./error-policy.ts";
import type { Subscriber } from "./subscriber.ts";
import { defaultPackageSize, type RunOptions } from "./transfer.ts";

/**
 * Opens the subscribers' next requests at one cut, and waits until they can be fetched. Call it under the target's
 * lock. No other loader can then be loading a request of these subscriptions, so one that is in the way is cancelled.
 * The ledger records whether it was loaded.
 */
export async function openRequests(
  client: OdpClient,
  subscribers: Subscriber[],
  options: RunOptions,
): Promise<CompositeRequest> {
  for (;;) {
    try {
      return await open(client, subscribers, options);
    } catch (error) {
      const inTheWay = requestInTheWay(error);
      if (inTheWay === undefined) throw error;
      await cancelRequest(client, inTheWay, options);
    }
  }
}

/** Waits for a change, outside the target's lock. Returns undefined if another request is open. */
export function pollRequests(
  client: OdpClient,
  subscribers: Subscriber[],
  seconds: number,
  options: RunOptions,
): Promise<CompositeRequest | undefined> {
  return open(client, subscribers, options, seconds).catch((error) => {
    if (requestInTheWay(error) === undefined) throw error;
    return undefined;
  });
}

/**
 * Cancels a request, and with it any composite request that it belongs to. A rewind or the end of a subscription may
 * have closed it already.
 */
export async function cancelRequest({ requests }: OdpClient, id: number, { signal }: RunOptions): Promise<void> {
  await requests.cancel(id, { signal }).catch((error) => {
    if (!isProblem(error, "wrong-status", "not-found")) throw error;
  });
}

async function open(
  { compositeRequests }: OdpClient,
  subscribers: Subscriber[],
  { signal, onProgress }: RunOptions,
  wait?: number,
): Promise<CompositeRequest> {
  const subscriptions = subscribers.map(({ subscription }) => subscription!.id);
  const { packageSize = defaultPackageSize } = subscribers[0]!.transfer;
  const reportProgress = ({ requests }: CompositeRequest): void => {
    for (const request of requests) onProgress?.(request, 0);
  };
  try {
    const opened = await compositeRequests.open({ subscriptions, packageSize, wait, omitEmpty: true }, { signal });
    const composite = await compositeRequests.settle(opened, { signal, onProgress: reportProgress });
    if (composite.status !== "cancelled") return composite;
    throw new OdpError("wrong-status", `Composite request ${composite.id} was cancelled.`);
  } catch (error) {
    throw blamed(error, subscribers);
  }
}

function requestInTheWay(error: unknown): number | undefined {
  return isProblem(error, "wrong-status") ? (error.problem.request as number | undefined) : undefined;
}

/** Attributes a source's failure to the transfer that reads the source. Other errors are returned unchanged. */
function blamed(error: unknown, subscribers: Subscriber[]): unknown {
  // A subscription that was ended is its own transfer's matter.
  if (!(error instanceof ProblemError) || (blameFor(error) !== "table" && error.code !== "not-found")) return error;
  const culprit = subscribers.find(
    ({ subscription }) => subscribers.length === 1 || subscription!.id === error.problem.subscription,
  );
  if (!culprit) return error;
  const failures = new TransferFailures({ atSource: true });
  failures.byDataSource.set(culprit.transfer.datasource, error);
  return failures;
}
