import type { Request } from "../rest/contract/requests.ts";
import type { DeliveredRow } from "../rest/contract/rows.ts";
import type { Subscription } from "../rest/contract/subscriptions.ts";
import type { RequestCalls } from "./calls/requests.ts";
import { isProblem, type ProblemError } from "./errors.ts";
import { Lease, type LeaseTerms } from "./lease.ts";
import { type Package, type PackageOptions, readPackages } from "./read-packages.ts";
import { pause } from "./retry.ts";
import type { SettleOptions } from "./settle.ts";
import { type CallOptions, randomKey } from "./transport.ts";

export interface FollowOptions<Rows = DeliveredRow[]> extends PackageOptions<Rows>, SettleOptions {
  /** Changes in a package. 10,000 by default. */
  packageSize?: number | undefined;
  /** Seconds that one call waits for a change: 50 by default when following, and 0 when pulling. */
  wait?: number | undefined;
  /** Random by default. Copies with the same holder do not keep each other away. */
  holder?: string | undefined;
  /** How long a copy that died keeps the others waiting. 30 by default. */
  leaseSeconds?: number | undefined;
  /** Told once for each request on which another copy makes this one wait. */
  onLeaseHeld?: ((refusal: ProblemError) => void) | undefined;
  /** Told when the pointer has moved past a request that the loop delivered. */
  onConfirmed?: ((request: Request) => void) | undefined;
}

/** Below the minute after which many proxies give up. */
export const followWaitSeconds = 50;
const idleMilliseconds = 1000;

/** The packages of one request after another. Unless it is `endless`, it ends with the first request that is new. */
export async function* followRequests<Rows>(
  requests: RequestCalls,
  subscription: Subscription,
  options: FollowOptions<Rows>,
  endless: boolean,
): AsyncGenerator<Package<Rows>, void> {
  const { holder = `client-${randomKey()}`, leaseSeconds = 30, signal } = options;
  const terms = { holder, leaseSeconds };
  for (let { wait } = options; ; ) {
    const { request, askedAt } = await takeTurn(requests, subscription.id, terms, { ...options, wait });
    const outcome = yield* deliver(requests, request, terms, askedAt, options);
    if (!endless && outcome !== "gone") {
      // One that was left open holds only the changes up to its own time.
      if (request.id !== subscription.openRequest) return;
      wait = 0;
    }
    // A provider that is shutting down answers a long poll at once.
    if (outcome !== "delivered") await pause(Math.max(askedAt + idleMilliseconds - Date.now(), 0), signal);
  }
}

/** Opens the next request, as soon as no other copy holds it. */
async function takeTurn<Rows>(
  requests: RequestCalls,
  subscription: number,
  terms: LeaseTerms,
  options: FollowOptions<Rows>,
): Promise<{ request: Request; askedAt: number }> {
  const { packageSize = 10_000, wait, onLeaseHeld, signal } = options;
  for (let held: unknown; ; ) {
    const askedAt = Date.now();
    try {
      return { request: await requests.open(subscription, { ...terms, packageSize, wait }, callOf(options)), askedAt };
    } catch (error) {
      if (!isProblem(error, "lease-held")) throw error;
      if (error.problem.request !== held) onLeaseHeld?.(error);
      held = error.problem.request;
      await pause(Math.min(idleMilliseconds, (terms.leaseSeconds * 1000) / 3), signal);
    }
  }
}

/** A request is `gone` if it was cancelled or went to another copy before any of it was handed over, which does no harm. */
async function* deliver<Rows>(
  requests: RequestCalls,
  opened: Request,
  terms: LeaseTerms,
  askedAt: number,
  options: FollowOptions<Rows>,
): AsyncGenerator<Package<Rows>, "delivered" | "empty" | "gone"> {
  const { signal, prefetch, reader, onProgress, onConfirmed } = options;
  const call = callOf(options);
  const lease = new Lease(requests, opened.id, terms, askedAt, call);
  let open = opened.status !== "confirmed";
  let untouched = false;
  try {
    const request = await requests.settle(opened, { ...call, onProgress });
    open = request.status === "ready";
    const isEmpty = request.status === "confirmed" && request.rows === 0;
    if (!open && !(isEmpty && request.mode === "init")) return isEmpty ? "empty" : "gone";
    untouched = true;
    for await (const delivery of readPackages(requests, request, { ...call, prefetch, reader })) {
      if (open) await lease.ensure();
      untouched = false;
      yield delivery;
    }
    // Only a caller who came back for more gets here: break, return and throw all leave at the yield.
    signal?.throwIfAborted();
    const confirmed = await requests.confirm(request.id, call);
    open = false;
    onConfirmed?.(confirmed);
    return "delivered";
  } catch (error) {
    if (untouched && isProblem(error, "lease-held", "wrong-status")) return "gone";
    throw error;
  } finally {
    if (open) await lease.release();
    else lease.stop();
  }
}

function callOf({ retries, onRetry, signal }: CallOptions): CallOptions {
  return { retries, onRetry, signal };
}
