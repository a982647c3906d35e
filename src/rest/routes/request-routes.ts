import { callerSignal } from "../../http/caller-signal.ts";
import { dynamicFilter } from "../../provider/dynamic-filter.ts";
import type { Provider } from "../../provider/provider.ts";
import { requestFull, requestNext } from "../../provider/requests.ts";
import { awaitRequest } from "../../queue/requests/await-request.ts";
import { cancelRequest, confirmRequest } from "../../queue/requests/move-pointer.ts";
import { renewLease } from "../../queue/requests/renew-lease.ts";
import { listRequests, noSuchRequest, type Request } from "../../queue/requests/request-table.ts";
import { readRetention } from "../../queue/upkeep/retention.ts";
import type { Api } from "../api.ts";
import { requestOperations as operations } from "../contract/operations/request-operations.ts";
import type { Request as Shown } from "../contract/requests.ts";
import { cappedPackageSize } from "../lab-faults.ts";
import { Reach } from "../reach.ts";
import { showPage, showRequest } from "../views.ts";

/** An extraction that takes longer is answered with 202. */
const patienceSeconds = 10;
const defaultLeaseSeconds = 60;

export function requestRoutes(api: Api, provider: Provider): void {
  const { queues } = provider;
  const reach = new Reach(provider);
  const show = async (found: Request): Promise<Shown> =>
    showRequest(found, found.status === "confirmed" ? await readRetention(queues.db.sql) : undefined);

  api.route({
    ...operations.openRequest,
    async handler(call, reply) {
      const { packageSize, wait, holder, leaseSeconds = defaultLeaseSeconds } = call.body;
      const subscription = await reach.subscription(call, call.params.id);
      const opened = await requestNext(provider, subscription, {
        packageSize: await cappedPackageSize(call, subscription.initialized ? "delta" : "init", packageSize),
        waitSeconds: wait,
        lease: holder === undefined ? undefined : { holder, seconds: leaseSeconds },
        patienceSeconds,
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
      const { name } = await reach.datasource(call, call.params.name);
      const opened = await requestFull(provider, name, {
        owner: call.principal.name,
        filterFor: (source) => dynamicFilter(provider, source, call.body),
        fields,
        packageSize: await cappedPackageSize(call, "full", packageSize),
        patienceSeconds,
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
      const page = await listRequests(queues.db.sql, {
        ...call.query,
        ...(await reach.scope(call, call.query.datasource)),
      });
      const retention = await readRetention(queues.db.sql);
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
      const found = await reach.request(call, call.params.id);
      if (found.status !== "running") return show(found);
      const later = await awaitRequest(queues, found.id, call.query.wait * 1000, callerSignal(reply));
      if (!later) throw noSuchRequest(found.id);
      return show(later);
    },
  });

  api.route({
    ...operations.confirmRequest,
    async handler(call) {
      const { request, alreadyConfirmed } = await confirmRequest(queues, await reach.request(call, call.params.id));
      return { ...(await show(request)), alreadyConfirmed };
    },
  });

  api.route({
    ...operations.renewLease,
    async handler(call) {
      const { holder, leaseSeconds = defaultLeaseSeconds } = call.body;
      const { id } = await reach.request(call, call.params.id);
      return show(await renewLease(queues, id, holder, leaseSeconds));
    },
  });

  api.route({
    ...operations.cancelRequest,
    handler: async (call) => show(await cancelRequest(queues, await reach.request(call, call.params.id))),
  });
}
