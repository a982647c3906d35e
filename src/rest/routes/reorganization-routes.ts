import type { Provider } from "../../provider/provider.ts";
import { checkSchedule } from "../../provider/scheduler.ts";
import { listReorganizations } from "../../queue/upkeep/reorganization-log.ts";
import { reorganize } from "../../queue/upkeep/reorganize.ts";
import { changeRetention, readRetention } from "../../queue/upkeep/retention.ts";
import type { Api } from "../api.ts";
import { reorganizationOperations as operations } from "../contract/operations/reorganization-operations.ts";

export function reorganizationRoutes(api: Api, { queues, scheduler, timeZone }: Provider): void {
  api.route({
    ...operations.getRetention,
    handler: () => readRetention(queues.db.sql),
  });

  api.route({
    ...operations.changeRetention,
    async handler({ body }) {
      if (body.schedule !== undefined) checkSchedule(body.schedule, timeZone, queues.clock.now());
      const changed = await changeRetention(queues.db.sql, body);
      await scheduler.replan();
      return changed;
    },
  });

  api.route({
    ...operations.reorganize,
    handler: ({ body }) => reorganize(queues, { ...body, trigger: "demand" }),
  });

  api.route({
    ...operations.listReorganizations,
    handler: ({ query }) => listReorganizations(queues.db.sql, query),
  });
}
