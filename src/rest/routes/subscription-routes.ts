import { requireRole } from "../../access/principal.ts";
import { callerSignal } from "../../http/caller-signal.ts";
import { compileSelection } from "../../model/selection.ts";
import type { Provider } from "../../provider/provider.ts";
import { subscribeTo } from "../../provider/subscriptions.ts";
import { rewind } from "../../queue/requests/move-pointer.ts";
import { noSuchRequest } from "../../queue/requests/request-table.ts";
import { getSubscriptionStatus, listSubscriptions } from "../../queue/status/subscription-status.ts";
import { endSubscription, updateSubscription } from "../../queue/subscriptions.ts";
import type { Api } from "../api.ts";
import { idParams, noContent, pageOf } from "../contract/common.ts";
import {
  newSubscription,
  rewindBody,
  rewound,
  subscription,
  subscriptionChanges,
  subscriptionStatus,
  subscriptionsQuery,
} from "../contract/subscriptions.ts";
import { namePatterns, parseId, Reach } from "../reach.ts";
import { showPage, showSubscription, showSubscriptionStatus } from "../views.ts";

const tags = ["Subscriptions"];
const config = { needs: "subscriber" } as const;

export function subscriptionRoutes(api: Api, provider: Provider): void {
  const { queues } = provider;
  const reach = new Reach(provider);

  api.route({
    method: "POST",
    url: "/v1/subscriptions",
    config,
    schema: {
      tags,
      summary: "Subscribe",
      description: "The same again gives 200 and the same subscription; with another selection or field list, 409.",
      body: newSubscription,
      response: { 200: subscription, 201: subscription },
    },
    async handler(call, reply) {
      const { datasource, selection, fields = null, ...wanted } = call.body;
      const { name } = await reach.datasource(call, datasource);
      const { subscription, created } = await queues.catalog.withCurrent(name, (source) =>
        subscribeTo(
          provider,
          source,
          {
            ...wanted,
            fields,
            filter: compileSelection(source, selection),
            owner: call.principal.name,
          },
          callerSignal(reply),
        ),
      );
      const shown = showSubscription(subscription);
      return reply
        .code(created ? 201 : 200)
        .header("location", shown.links.self)
        .send(shown);
    },
  });

  api.route({
    method: "GET",
    url: "/v1/subscriptions",
    config,
    schema: {
      tags,
      summary: "List subscriptions",
      querystring: subscriptionsQuery,
      response: { 200: pageOf(subscriptionStatus) },
    },
    async handler(call) {
      const scope = await reach.scope(call, call.query.datasource);
      const patterns = namePatterns(call, call.query.pattern);
      return showPage(await listSubscriptions(queues, { ...call.query, ...scope, patterns }), showSubscriptionStatus);
    },
  });

  api.route({
    method: "GET",
    url: "/v1/subscriptions/:id",
    config,
    schema: { tags, summary: "Show a subscription", params: idParams, response: { 200: subscriptionStatus } },
    async handler(call) {
      const { id } = await reach.subscription(call, call.params.id);
      return showSubscriptionStatus(await getSubscriptionStatus(queues, id));
    },
  });

  api.route({
    method: "PATCH",
    url: "/v1/subscriptions/:id",
    config,
    schema: {
      tags,
      summary: "Change a subscription's relevance or owner",
      params: idParams,
      body: subscriptionChanges,
      response: { 200: subscription },
    },
    async handler(call) {
      if (call.body.owner !== undefined) requireRole(call.principal, "admin");
      return showSubscription(
        await updateSubscription(queues, await reach.subscription(call, call.params.id), call.body),
      );
    },
  });

  api.route({
    method: "DELETE",
    url: "/v1/subscriptions/:id",
    config,
    schema: { tags, summary: "End a subscription", params: idParams, response: { 204: noContent } },
    async handler(call, reply) {
      await endSubscription(queues, await reach.subscription(call, call.params.id));
      return reply.code(204).send();
    },
  });

  api.route({
    method: "POST",
    url: "/v1/subscriptions/:id/rewind",
    config,
    schema: {
      tags,
      summary: "Put the pointer back before a request",
      description: "That request and all later ones are cancelled. Once its data is reorganized, the answer is 410.",
      params: idParams,
      body: rewindBody,
      response: { 200: rewound },
    },
    async handler(call) {
      const found = await reach.subscription(call, call.params.id);
      const { subscription, cancelled } = await rewind(queues, found, parseId(call.body.request, noSuchRequest));
      return { ...showSubscription(subscription), cancelled };
    },
  });
}
