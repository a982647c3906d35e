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
import { subscriptionOperations as operations } from "../contract/operations/subscription-operations.ts";
import { namePatterns, parseId, Reach } from "../reach.ts";
import { showPage, showSubscription, showSubscriptionStatus } from "../views.ts";

export function subscriptionRoutes(api: Api, provider: Provider): void {
  const { queues } = provider;
  const reach = new Reach(provider);

  api.route({
    ...operations.subscribe,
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
    ...operations.listSubscriptions,
    async handler(call) {
      const scope = await reach.scope(call, call.query.datasource);
      const patterns = namePatterns(call, call.query.pattern);
      return showPage(await listSubscriptions(queues, { ...call.query, ...scope, patterns }), showSubscriptionStatus);
    },
  });

  api.route({
    ...operations.getSubscription,
    async handler(call) {
      const { id } = await reach.subscription(call, call.params.id);
      return showSubscriptionStatus(await getSubscriptionStatus(queues, id));
    },
  });

  api.route({
    ...operations.changeSubscription,
    async handler(call) {
      if (call.body.owner !== undefined) requireRole(call.principal, "admin");
      return showSubscription(
        await updateSubscription(queues, await reach.subscription(call, call.params.id), call.body),
      );
    },
  });

  api.route({
    ...operations.endSubscription,
    async handler(call, reply) {
      await endSubscription(queues, await reach.subscription(call, call.params.id));
      return reply.code(204).send();
    },
  });

  api.route({
    ...operations.rewindSubscription,
    async handler(call) {
      const found = await reach.subscription(call, call.params.id);
      const { subscription, cancelled } = await rewind(queues, found, parseId(call.body.request, noSuchRequest));
      return { ...showSubscription(subscription), cancelled };
    },
  });
}
