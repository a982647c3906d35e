import { sameJson } from "../../../core/model/definition.ts";
import { hasCode, OdpError } from "../../../core/model/errors.ts";
import { odataProcess, odataSubscriberType } from "../../../core/model/odata-names.ts";
import type { Tsn } from "../../../core/model/pointer.ts";
import { wasNeverReady } from "../../../core/model/request-state.ts";
import { endSubscription, type Subscription } from "../../../provider/use-cases/manage-subscriptions.ts";
import { type BuildTimeout, failureOf } from "../../../provider/use-cases/requests/build-requests.ts";
import { openRequest } from "../../../provider/use-cases/requests/open-requests.ts";
import type { Request } from "../../../provider/use-cases/requests/read-requests.ts";
import {
  continueAfter,
  findOwnedRequest,
  findOwnedSubscription,
  type OwnedName,
  replaceSubscription,
} from "../../../provider/use-cases/requests/token-reads.ts";
import { disconnectSignal } from "../../http/send-stream.ts";
import type { SetCall } from "../call.ts";
import { fieldsFor } from "../entity-type.ts";
import { parseFilter } from "../filter/parse-filter.ts";
import { badRequest, cannotOpen, deadToken } from "../gateway-error.ts";
import { parseToken } from "../tokens.ts";
import { packageSizeFor, withSource } from "./send-page.ts";

/** There is one subscription per service, set and user. */
export function subscriberName({ source, principal: { name } }: SetCall): OwnedName {
  return { subscriberType: odataSubscriberType, subscriber: name, process: odataProcess(source), owner: name };
}

export function findOwnSubscription(call: SetCall): Promise<Subscription | undefined> {
  return findOwnedSubscription(call.provider, call.source, subscriberName(call));
}

/** It replaces the caller's subscription, which kills its tokens. A load that is refused leaves it alone. */
export async function openInitialLoad(call: SetCall, pageSize: number | undefined): Promise<Request> {
  const { provider, options } = call;
  const subscription = await replaceSubscription(provider, call.source.name, (source) => {
    const current = withSource(call, source);
    const filter = parseFilter(current.type, options.get("$filter"));
    const fields = fieldsFor(current.type, options.get("$select"));
    return { ...subscriberName(current), filter, fields, initialData: true };
  });
  if (!subscription) throw overlap();
  try {
    const request = await openRequest(provider, subscription, {
      packageSize: packageSizeFor(pageSize),
      ...untilBuilt(call),
    });
    if (request.status === "cancelled") throw cannotOpen(`request ${request.id} was cancelled. Start the load again.`);
    return requireBuilt(request);
  } catch (error) {
    // It has no token, so nobody could ever continue it, and it would hold the queue.
    await endSubscription(provider, subscription);
    throw hasCode(error, "not-found") ? overlap() : error;
  }
}

/** Confirms everything up to a token, and opens a delta from there. */
export async function openDelta(
  call: SetCall,
  token: string,
  pageSize: number | undefined,
): Promise<{ request: Request; after: Tsn }> {
  const { provider, source } = call;
  const tsn = parseToken(token);
  const after = tsn === undefined ? undefined : await findOwnedRequest(provider, source, call.principal.name, tsn);
  const options = { packageSize: packageSizeFor(pageSize), ...untilBuilt(call) };
  for (;;) {
    const subscription = await findOwnSubscription(call);
    if (!after || after.subscription_id !== subscription?.id || wasNeverReady(after)) throw deadToken(token);
    if (after.rewound_to === 0) throw givenUp(token, subscription);
    requireSameQuery(call, subscription);
    const request = await continueAfter(provider, subscription, after, options).catch(async (error) => {
      // The source may have been found changed just now.
      const current = await findOwnSubscription(call);
      throw current?.init_reason ? givenUp(token, current) : asTokenError(error, token);
    });
    if (!wasNeverReady(request)) return { request: requireBuilt(request), after: after.tsn };
  }
}

function givenUp(token: string, { init_reason: reason }: Subscription): OdpError {
  return deadToken(
    token,
    reason
      ? `cannot be continued. ${reason.slice(0, -1)}`
      : "was given up when its subscription was rewound to the init, or got a new one",
  );
}

function asTokenError(error: unknown, token: string): unknown {
  if (hasCode(error, "data-reorganized"))
    return deadToken(token, "has expired: reorganization deleted changes after it");
  if (hasCode(error, "not-fetched")) return deadToken(token, "belongs to a load whose pages were not all fetched");
  return hasCode(error, "not-found") || hasCode(error, "wrong-status") ? deadToken(token) : error;
}

function overlap(): OdpError {
  return cannotOpen("another extraction of this set is running for this user. Try again when it is done.");
}

/** The protocol has no way to say "still running". */
export function untilBuilt({ reply }: SetCall): BuildTimeout {
  return { timeoutSeconds: Infinity, signal: disconnectSignal(reply) };
}

export function requireBuilt(request: Request): Request {
  if (request.error) throw failureOf(request);
  if (request.status === "running")
    throw new OdpError("shutting-down", "The extraction was interrupted. Repeat the call.");
  return request;
}

type Settings = Pick<Subscription, "filter" | "fields"> & Partial<Pick<Request, "mode" | "details">>;

/** A call with a token may repeat the options that the load began with, and cannot change them. */
export function requireSameQuery(
  { type, source, options }: SetCall,
  { filter, fields, mode, details }: Settings,
): void {
  const fieldNames = (names: string[] | null): string[] => source.project(names).map(({ name }) => name);
  const differs: Record<string, (text: string) => boolean> = {
    $filter: (text) => !sameJson(parseFilter(type, text)?.predicate ?? null, filter?.predicate ?? null),
    $select(text) {
      const selected = fieldsFor(type, text, mode);
      return selected !== null && !sameJson(fieldNames(selected), fieldNames(fields));
    },
    $top: () => options.wholeNumber("$top") !== details?.top,
    $orderby: (text) => text !== details?.orderby,
    $skip: () => options.wholeNumber("$skip") !== (details?.skip ?? 0),
  };
  for (const [name, isDifferent] of Object.entries(differs)) {
    const text = options.get(name);
    if (text !== undefined && isDifferent(text)) {
      throw badRequest(`${name} is not the one that this load began with. Leave it out, or start a new load with it.`);
    }
  }
}
