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
import { idParams, nameParams, optionalBody, pageOf } from "../contract/common.ts";
import {
  confirmed,
  fullRequest,
  listedRequest,
  nextRequest,
  renewal,
  request,
  requestsQuery,
  type Request as Shown,
  waitQuery,
} from "../contract/requests.ts";
import { cappedPackageSize } from "../lab-faults.ts";
import { Reach } from "../reach.ts";
import { showPage, showRequest } from "../views.ts";

const tags = ["Requests"];
const config = { needs: "subscriber" } as const;
/** An extraction that takes longer is answered with 202. */
const patienceSeconds = 10;
const defaultLeaseSeconds = 60;

export function requestRoutes(api: Api, provider: Provider): void {
  const { queues } = provider;
  const reach = new Reach(provider);
  const show = async (found: Request): Promise<Shown> =>
    showRequest(found, found.status === "confirmed" ? await readRetention(queues.db.sql) : undefined);

  api.route({
    method: "POST",
    url: "/v1/subscriptions/:id/requests",
    config,
    schema: {
      tags,
      summary: "Open the next request: first the init, then deltas",
      description:
        "While one is unconfirmed, the answer is 200 with that one. One that is still running after 10 s gives 202.",
      params: idParams,
      body: optionalBody(nextRequest),
      response: { 200: request, 201: request, 202: request },
    },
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
    method: "POST",
    url: "/v1/datasources/:name/requests",
    config,
    schema: {
      tags,
      summary: "Open a full or repair request",
      description: "It needs no subscription and moves no pointer.",
      params: nameParams,
      body: optionalBody(fullRequest),
      response: { 201: request, 202: request },
    },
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
    method: "GET",
    url: "/v1/requests",
    config,
    schema: {
      tags,
      summary: "List requests, newest first",
      querystring: requestsQuery,
      response: { 200: pageOf(listedRequest) },
    },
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
    method: "GET",
    url: "/v1/requests/:id",
    config,
    schema: { tags, summary: "Show a request", params: idParams, querystring: waitQuery, response: { 200: request } },
    async handler(call, reply) {
      const found = await reach.request(call, call.params.id);
      if (found.status !== "running") return show(found);
      const later = await awaitRequest(queues, found.id, call.query.wait * 1000, callerSignal(reply));
      if (!later) throw noSuchRequest(found.id);
      return show(later);
    },
  });

  api.route({
    method: "POST",
    url: "/v1/requests/:id/confirm",
    config,
    schema: {
      tags,
      summary: "Confirm a request, which moves the pointer",
      description: "It is refused while a package was never fetched.",
      params: idParams,
      response: { 200: confirmed },
    },
    async handler(call) {
      const { request, alreadyConfirmed } = await confirmRequest(queues, await reach.request(call, call.params.id));
      return { ...(await show(request)), alreadyConfirmed };
    },
  });

  api.route({
    method: "POST",
    url: "/v1/requests/:id/renew",
    config,
    schema: {
      tags,
      summary: "Renew the lease on a request, or give it up",
      description: "409 once the request has gone to another holder, or is no longer open.",
      params: idParams,
      body: renewal,
      response: { 200: request },
    },
    async handler(call) {
      const { holder, leaseSeconds = defaultLeaseSeconds } = call.body;
      const { id } = await reach.request(call, call.params.id);
      return show(await renewLease(queues, id, holder, leaseSeconds));
    },
  });

  api.route({
    method: "POST",
    url: "/v1/requests/:id/cancel",
    config,
    schema: {
      tags,
      summary: "Cancel a request",
      description: "The pointer stays, so the next request covers the same changes.",
      params: idParams,
      response: { 200: request },
    },
    handler: async (call) => show(await cancelRequest(queues, await reach.request(call, call.params.id))),
  });
}
