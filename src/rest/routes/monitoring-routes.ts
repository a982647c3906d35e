import type { Provider } from "../../provider/provider.ts";
import { nextRun } from "../../provider/scheduler.ts";
import { changeFlagSettings, readFlagSettings } from "../../queue/status/flags.ts";
import { readHistory } from "../../queue/status/history.ts";
import { sumQueues } from "../../queue/status/list-queues.ts";
import { readRetention } from "../../queue/upkeep/retention.ts";
import type { Api } from "../api.ts";
import { monitoringOperations as operations } from "../contract/operations/monitoring-operations.ts";
import { namePatterns, Reach } from "../reach.ts";
import { sizes } from "../views.ts";

export function monitoringRoutes(api: Api, provider: Provider): void {
  const { queues, timeZone } = provider;
  const reach = new Reach(provider);

  api.route({
    ...operations.getClock,
    handler: () => ({ now: queues.clock.now().toISOString(), timeZone }),
  });

  api.route({
    ...operations.getOverview,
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
    ...operations.getQueueHistory,
    handler: async (call) => readHistory(queues, await reach.datasource(call, call.params.name), call.query.range),
  });

  api.route({
    ...operations.getFlagSettings,
    handler: () => readFlagSettings(queues.db.sql),
  });

  api.route({
    ...operations.changeFlagSettings,
    handler: ({ body }) => changeFlagSettings(queues.db.sql, body),
  });
}
