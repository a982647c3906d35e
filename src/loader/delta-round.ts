import type { CompositeRequest, OdpClient } from "../client/client.ts";
import { follows } from "./continuity.ts";
import { TransferFailures } from "./failures.ts";
import { cancelRequest, openRequests } from "./open-requests.ts";
import type { Plan, Subscriber } from "./subscriber.ts";
import { type Destination, type Loaded, type LockedTarget, loadedInto } from "./target.ts";
import type { RunOptions } from "./transfer.ts";

interface Round {
  /** To be confirmed once the target has committed. */
  composite: CompositeRequest;
  loaded: Loaded[];
  /** There may be changes that are older than the round and still not loaded. */
  stale: boolean;
}

/**
 * Opens the subscribers' next requests and loads what the target lacks of them, all under the target's lock.
 * `polled` was opened before the lock was taken, so it serves only if nothing has happened to the target since.
 */
export async function deltaRound(
  client: OdpClient,
  subscribers: Subscriber[],
  target: LockedTarget,
  polled: CompositeRequest | undefined,
  options: RunOptions,
): Promise<Round> {
  const failures = new TransferFailures();
  const attempt = <Result>({ transfer }: Subscriber, work: (destination: Destination) => Promise<Result>) =>
    failures.collect(transfer.datasource, () => target.isolated(async () => work(await target.destination(transfer))));

  const joining = subscribers.filter(({ subscription }) => !subscription);
  for (const subscriber of joining) await attempt(subscriber, (destination) => subscriber.join(destination));
  failures.throwIfAny();
  const leftOpen = new Set(joining.map(({ subscription }) => subscription!.openRequest));

  for (let early = joining.length === 0 ? polled : undefined; ; early = undefined) {
    const composite = early ?? (await openRequests(client, subscribers, options));
    const bySubscription = new Map(subscribers.map((subscriber) => [subscriber.subscription!.id, subscriber]));
    const plans: (Plan | undefined)[] = [];
    for (const request of composite.requests) {
      const subscriber = bySubscription.get(request.subscription!)!;
      const plan = async (destination: Destination): Promise<Plan> =>
        early && !follows(request, destination.last) ? "reopen" : subscriber.plan(destination, request);
      plans.push(await attempt(subscriber, plan));
    }
    failures.throwIfAny();
    if (plans.includes("reopen")) {
      if (!early) await cancelRequest(client, composite.requests[0]!.id, options);
      continue;
    }
    const loads = plans.filter((plan) => typeof plan === "object");
    const entries = await target.load(loads);
    for (const { subscription } of composite.requests) bySubscription.get(subscription!)!.awaitsInit = false;
    const stale =
      composite.requests.some(({ id }) => leftOpen.has(id)) ||
      subscribers.some(({ awaitsInit }) => awaitsInit) ||
      // A setup table may be older than the rows that it has just replaced.
      composite.requests.some(({ details }) => details.setupTable && subscribers[0]!.transfer.replace);
    return { composite, loaded: loadedInto(loads, entries), stale };
  }
}
