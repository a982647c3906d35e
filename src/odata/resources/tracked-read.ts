import type { Sql } from "../../db/database.ts";
import { callerSignal } from "../../http/caller-signal.ts";
import { hasCode, OdpError } from "../../model/errors.ts";
import { odataProcess, odataSubscriberType } from "../../model/odata-names.ts";
import type { Tsn } from "../../model/tsn.ts";
import { feedFor } from "../../provider/feeds.ts";
import { requestNext } from "../../provider/requests.ts";
import { awaitRequest, throwIfFailed } from "../../queue/requests/await-request.ts";
import { admitRequest } from "../../queue/requests/insert-request.ts";
import type { Patience } from "../../queue/requests/open-request.ts";
import { findRequest, findRequestByTsn, type Request } from "../../queue/requests/request-table.ts";
import { wasNeverReady } from "../../queue/requests/resume-points.ts";
import {
  endSubscription,
  endSubscriptionLocked,
  findSubscription,
  type Subscribed,
  type SubscriberName,
  type Subscription,
  subscribeLocked,
} from "../../queue/subscriptions.ts";
import type { SetCall } from "../call.ts";
import { fieldsFor } from "../entity-type.ts";
import { parseFilter } from "../filter/parse-filter.ts";
import { cannotOpen } from "../gateway-error.ts";
import { parseToken } from "../tokens.ts";
import { deadToken, packageSizeFor, requireSameQuery, withSource } from "./send-page.ts";

/** There is one subscription per service, set and user. */
function subscriberName({ source, principal }: SetCall): SubscriberName {
  return { subscriberType: odataSubscriberType, subscriber: principal.name, process: odataProcess(source) };
}

export async function findOwnSubscription(call: SetCall): Promise<Subscription | undefined> {
  const subscription = await findSubscription(call.provider.queues.db.sql, call.source.id, subscriberName(call));
  return subscription?.owner === call.principal.name ? subscription : undefined;
}

/** Replaces the caller's subscription, which kills its tokens. A load that is refused leaves it alone. */
function subscribeAnew(call: SetCall): Promise<Subscribed> {
  const { provider, source, type, options, principal } = call;
  const filter = parseFilter(type, options.get("$filter"));
  const fields = fieldsFor(type, options.get("$select"));
  const name = subscriberName(call);
  return provider.queues.locks.run(source, async (queue) => {
    const previous = await findSubscription(queue.trx, source.id, name);
    if (previous && (await runningRequest(queue.trx, previous))?.mode === "init") throw overlap();
    await admitRequest(queue, source, { mode: "init", filter, feed: feedFor(provider, source, "init") });
    if (previous) await endSubscriptionLocked(queue, previous.id);
    return subscribeLocked(queue, source, { ...name, owner: principal.name, filter, fields, initialData: true });
  });
}

export async function openInitialLoad(call: SetCall, pageSize: number | undefined): Promise<Request> {
  const { provider } = call;
  const { subscription } = await provider.queues.catalog.withCurrent(call.source.name, (source) =>
    subscribeAnew(withSource(call, source)),
  );
  try {
    const { request } = await requestNext(provider, subscription, {
      packageSize: packageSizeFor(pageSize),
      ...untilBuilt(call),
    });
    if (request.status === "cancelled") throw cannotOpen(`request ${request.id} was cancelled. Start the load again.`);
    return requireBuilt(request);
  } catch (error) {
    // It has no token, so nobody could ever continue it, and it would hold the queue.
    await endSubscription(provider.queues, subscription);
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
  const { queues } = provider;
  const tsn = parseToken(token);
  const after = tsn === undefined ? undefined : await findRequestByTsn(queues.db.sql, source.id, tsn);
  const patience = untilBuilt(call);
  for (;;) {
    const subscription = await findOwnSubscription(call);
    if (!after || after.subscription_id !== subscription?.id || wasNeverReady(after)) throw deadToken(token);
    requireSameQuery(call, subscription);
    // Overlapping reads of a token take turns. If each superseded the other's running request, neither would end.
    const running = await runningRequest(queues.db.sql, subscription);
    if (running) await awaitRequest(queues, running.id, Infinity, patience.signal);
    const options = { after: after.id, packageSize: packageSizeFor(pageSize), ...patience };
    const { request } = await requestNext(provider, subscription, options).catch((error) => {
      throw asTokenError(error, token);
    });
    if (!wasNeverReady(request)) return { request: requireBuilt(request), after: after.tsn };
  }
}

function asTokenError(error: unknown, token: string): unknown {
  if (hasCode(error, "data-reorganized"))
    return deadToken(token, "has expired: reorganization deleted changes after it");
  if (hasCode(error, "not-fetched")) return deadToken(token, "belongs to a load whose pages were not all fetched");
  return hasCode(error, "not-found") || hasCode(error, "wrong-status") ? deadToken(token) : error;
}

async function runningRequest(db: Sql, { open_request_id: id }: Subscription): Promise<Request | undefined> {
  const open = id === null ? undefined : await findRequest(db, id);
  return open?.status === "running" ? open : undefined;
}

function overlap(): OdpError {
  return cannotOpen("another extraction of this set is running for this user. Try again when it is done.");
}

/** The protocol has no way to say "still running". */
export function untilBuilt({ reply }: SetCall): Patience {
  return { patienceSeconds: Infinity, signal: callerSignal(reply) };
}

export function requireBuilt(request: Request): Request {
  throwIfFailed(request);
  if (request.status === "running")
    throw new OdpError("shutting-down", "The extraction was interrupted. Repeat the call.");
  return request;
}
