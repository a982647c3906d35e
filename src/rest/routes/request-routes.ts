import { viewerOf } from "../../access/principal.ts";
import { callerSignal } from "../../http/caller-signal.ts";
import { dynamicFilter } from "../../provider/dynamic-filter.ts";
import type { Provider } from "../../provider/provider.ts";
import { cancelRequest, confirmRequest, renewLease } from "../../provider/requests/close-request.ts";
import type { Request } from "../../provider/requests/find-requests.ts";
import { searchRequests, waitWhileRunning } from "../../provider/requests/find-requests.ts";
import { openFullRequest } from "../../provider/requests/full-request.ts";
import { openNextRequest } from "../../provider/requests/open-request.ts";
import { getRetention } from "../../provider/settings.ts";
import type { Api } from "../api.ts";
import { requestOperations as operations } from "../contract/operations/request-operations.ts";
import type { Request as Shown } from "../contract/requests.ts";
import { cappedPackageSize } from "../lab-faults.ts";
import { namedDataSource, namedRequest, namedSubscription } from "../named.ts";
import { showPage, showRequest } from "../views.ts";

/** An extraction that takes longer is answered with 202. */
const timeoutSeconds = 10;
const defaultLeaseSeconds = 60;

export function requestRoutes(api: Api, provider: Provider): void {
  const show = async (found: Request): Promise<Shown> =>
    showRequest(found, found.status === "confirmed" ? await getRetention(provider) : undefined);

  api.route({
    ...operations.openRequest,
    async handler(call, reply) {
      const { packageSize, wait, holder, leaseSeconds = defaultLeaseSeconds } = call.body;
      const subscription = await namedSubscription(provider, call);
      const opened = await openNextRequest(provider, subscription, {
        packageSize: await cappedPackageSize(call, subscription.initialized ? "delta" : "init", packageSize),
        waitSeconds: wait,
        lease: holder === undefined ? undefined : { holder, seconds: leaseSeconds },
        timeoutSeconds,
        signal: callerSignal(reply),
      });
      const shown = await show(opened.request);
      const status = shown.status === "running" ? 202 : opened.created ? 201 : 200;
      return reply.code(status).header("location", shown.links.self).send(shown);
    },
  });

  api.route({
    ...operations.openFullRequest,
    async handler(call, reply) {
      const { fields = null, packageSize } = call.body;
      const { name } = await namedDataSource(provider, call);
      const opened = await openFullRequest(provider, name, {
        owner: call.principal.name,
        filterFor: (source) => dynamicFilter(provider, source, call.body),
        fields,
        packageSize: await cappedPackageSize(call, "full", packageSize),
        timeoutSeconds,
        signal: callerSignal(reply),
      });
      const shown = await show(opened);
      return reply
        .code(shown.status === "running" ? 202 : 201)
        .header("location", shown.links.self)
        .send(shown);
    },
  });

  api.route({
    ...operations.listRequests,
    async handler(call) {
      const page = await searchRequests(provider, viewerOf(call.principal), call.query);
      const retention = await getRetention(provider);
      return showPage(page, (found) => ({
        ...showRequest(found, retention),
        subscriber: found.subscriber,
        process: found.process,
      }));
    },
  });

  api.route({
    ...operations.getRequest,
    async handler(call, reply) {
      const timeout = { timeoutSeconds: call.query.wait, signal: callerSignal(reply) };
      return show(await waitWhileRunning(provider, await namedRequest(provider, call), timeout));
    },
  });

  api.route({
    ...operations.confirmRequest,
    async handler(call) {
      const { request, alreadyConfirmed } = await confirmRequest(provider, await namedRequest(provider, call));
      return { ...(await show(request)), alreadyConfirmed };
    },
  });

  api.route({
    ...operations.renewLease,
    async handler(call) {
      const { holder, leaseSeconds = defaultLeaseSeconds } = call.body;
      return show(await renewLease(provider, await namedRequest(provider, call), { holder, seconds: leaseSeconds }));
    },
  });

  api.route({
    ...operations.cancelRequest,
    handler: async (call) => show(await cancelRequest(provider, await namedRequest(provider, call))),
  });
}
