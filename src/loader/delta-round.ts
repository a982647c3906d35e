import pLimit from "p-limit";
import type { CompositeRequest, OdpClient, Request } from "../client/client.ts";
import { OdpError } from "../core/model/errors.ts";
import { follows } from "./continuity.ts";
import { blameFor, TransferFailures } from "./error-policy.ts";
import { cancelRequest, openRequests } from "./open-requests.ts";
import { isStaged } from "./request-rows.ts";
import type { Plan, Subscriber } from "./subscriber.ts";
import type { Booked, Destination, LockedTarget, Reshaping } from "./target.ts";
import type { RunOptions } from "./transfer.ts";

export interface Round extends Booked {
  /** To be confirmed once the target has committed all of it. */
  composite: CompositeRequest;
  /** Whether changes from before this round may still be unloaded, so that another round is needed. */
  stale: boolean;
}

/** Requests that were opened before the target's lock was taken. Another loader may have gone beyond them since. */
export interface Opened {
  /**
   * The result of a long poll. It is used only if each of its requests directly follows its destination's last one.
   * That is the usual case with --follow, and such a round is planned without the savepoints that attribute a failure
   * to one transfer.
   */
  polled?: CompositeRequest | undefined;
  /** Its last commit had no room for all inits. Those whose tables are still not loaded come now. */
  unfinished?: CompositeRequest;
}

const callsAtOnce = 8;

/** Opens the subscribers' next requests and loads what the target lacks of them, all under the target's lock. */
export async function deltaRound(
  client: OdpClient,
  subscribers: Subscriber[],
  target: LockedTarget,
  { polled, unfinished }: Opened,
  options: RunOptions,
): Promise<Round> {
  const failures = new TransferFailures();
  const attempt = <Result>({ transfer }: Subscriber, work: (destination: Destination) => Promise<Result>) =>
    failures.collect(transfer.datasource, () => target.isolated(async () => work(await target.destination(transfer))));

  // Fields that were found under an earlier lock may be outdated by what another loader has done since.
  const newcomers: Subscriber[] = [];
  for (const subscriber of subscribers.filter(({ subscription, shape }) => !subscription || shape)) {
    await attempt(subscriber, async (destination) =>
      subscriber.transfer.mirrors && !destination.binding ? newcomers.push(subscriber) : subscriber.join(destination),
    );
  }
  // A table that joins a replication keeps a history if the others do.
  const inherited = subscribers.some(({ keepsHistory }) => keepsHistory) ? "history" : undefined;
  for (const subscriber of newcomers) {
    subscriber.inheritedUpdate = inherited;
    await attempt(subscriber, (destination) => subscriber.join(destination));
  }
  failures.throwIfAny();

  const subscriberOf = ({ subscription }: Request): Subscriber =>
    subscribers.find((one) => one.subscription!.id === subscription)!;

  async function load(composite: CompositeRequest, plans: (Plan | undefined)[]): Promise<Round> {
    const loads = plans.filter((plan) => typeof plan === "object");
    const reshapings: Reshaping[] = [];
    for (const { transfer, shape } of subscribers)
      if (shape) reshapings.push({ destination: await target.destination(transfer), transfer, ...shape });
    const booked = await target.load(loads, reshapings).catch(async (error) => {
      throw error instanceof TransferFailures ? await giveUp(client, composite, error, options) : error;
    });
    const stale = composite.requests.some(
      // A setup table may be older than the rows that it has just replaced.
      (request) =>
        request.id === subscriberOf(request).subscription!.openRequest ||
        (request.details.setupTable && subscriberOf(request).transfer.replace),
    );
    return { ...booked, composite, stale };
  }

  if (unfinished) {
    const plans: (Plan | undefined)[] = [];
    for (const request of unfinished.requests.filter(
      (request) => request.mode === "init" && subscriberOf(request).awaitsInit,
    )) {
      const subscriber = subscriberOf(request);
      plans.push(
        await attempt(subscriber, async (destination) =>
          destination.last ? "confirm" : subscriber.loadOf(destination, request),
        ),
      );
    }
    failures.throwIfAny();
    return load(unfinished, plans);
  }
  if (polled) {
    const destinations: Destination[] = [];
    for (const request of polled.requests) destinations.push(await target.destination(subscriberOf(request).transfer));
    if (polled.requests.every((request, index) => follows(request, destinations[index]!.last))) {
      const plan = (request: Request, index: number): Promise<Plan> =>
        subscriberOf(request).loadOf(destinations[index]!, request);
      return load(polled, await pLimit(callsAtOnce).map(polled.requests, plan));
    }
  }
  for (let isFirst = true; ; isFirst = false) {
    const composite = await openRequests(client, subscribers, options);
    const plans: (Plan | undefined)[] = [];
    for (const request of composite.requests) {
      const subscriber = subscriberOf(request);
      plans.push(await attempt(subscriber, (destination) => subscriber.plan(destination, request)));
    }
    failures.throwIfAny();
    // Tables whose keys have changed together can only be altered together.
    const members = new Set(composite.requests.map(subscriberOf));
    const lacksNewInit =
      isFirst && subscribers.some((one) => one.awaitsInit && one.subscription!.initReason && !members.has(one));
    if (!plans.includes("reopen") && !lacksNewInit) return load(composite, plans);
    await cancelRequest(client, composite.requests[0]!.id, options);
  }
}

/**
 * Gives the error for a round that the target has refused. Its requests are cancelled, so that the next ones have
 * whatever is mended in the source meanwhile. Only a staged init is worth keeping, unless a row is at fault.
 */
async function giveUp(
  client: OdpClient,
  { id }: CompositeRequest,
  failures: TransferFailures,
  options: RunOptions,
): Promise<Error> {
  const { status, requests } = await client.compositeRequests.get(id, { signal: options.signal });
  if (status === "cancelled") return new OdpError("wrong-status", `Composite request ${id} was cancelled.`);
  const isWorthKeeping =
    requests.some(isStaged) && ![...failures.byDataSource.values()].some((error) => blameFor(error) === "row");
  if (status === "ready" && !isWorthKeeping) await cancelRequest(client, requests[0]!.id, options);
  return failures;
}
