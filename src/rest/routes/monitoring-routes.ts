import type { Provider } from "../../provider/provider.ts";
import { nextRun } from "../../provider/scheduler.ts";
import { changeFlagSettings, readFlagSettings } from "../../queue/status/flags.ts";
import { readHistory } from "../../queue/status/history.ts";
import { sumQueues } from "../../queue/status/list-queues.ts";
import { readRetention } from "../../queue/upkeep/retention.ts";
import type { Api } from "../api.ts";
import { nameParams } from "../contract/common.ts";
import { clock, flagChanges, flagSettings, history, historyQuery, overview } from "../contract/monitoring.ts";
import { namePatterns, Reach } from "../reach.ts";
import { sizes } from "../views.ts";

const tags = ["Monitoring"];

export function monitoringRoutes(api: Api, provider: Provider): void {
  const { queues, timeZone } = provider;
  const reach = new Reach(provider);

  api.route({
    method: "GET",
    url: "/v1/clock",
    config: { needs: "login" },
    schema: { tags, summary: "Show the service's time", response: { 200: clock } },
    handler: () => ({ now: queues.clock.now().toISOString(), timeZone }),
  });

  api.route({
    method: "GET",
    url: "/v1/overview",
    config: { needs: "admin" },
    schema: { tags, summary: "Sum up the queues", response: { 200: overview } },
    async handler(call) {
      const totals = await sumQueues(queues, namePatterns(call));
      const next = nextRun((await readRetention(queues.db.sql)).schedule, timeZone, queues.clock.now());
      return {
        ...totals,
        ...sizes(totals.bytes, totals.compressedBytes),
        nextReorganization: next?.toISOString() ?? null,
      };
    },
  });

  api.route({
    method: "GET",
    url: "/v1/queues/:name/history",
    config: { needs: "admin" },
    schema: {
      tags,
      summary: "Show posted and pending rows over time",
      params: nameParams,
      querystring: historyQuery,
      response: { 200: history },
    },
    handler: async (call) => readHistory(queues, await reach.datasource(call, call.params.name), call.query.range),
  });

  api.route({
    method: "GET",
    url: "/v1/settings/flags",
    config: { needs: "login" },
    schema: { tags, summary: "Show when a subscription is flagged", response: { 200: flagSettings } },
    handler: () => readFlagSettings(queues.db.sql),
  });

  api.route({
    method: "PUT",
    url: "/v1/settings/flags",
    config: { needs: "operator" },
    schema: {
      tags,
      summary: "Change when a subscription is flagged",
      description: "A setting left out stays as it is.",
      body: flagChanges,
      response: { 200: flagSettings },
    },
    handler: ({ body }) => changeFlagSettings(queues.db.sql, body),
  });
}
