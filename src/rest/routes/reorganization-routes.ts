import type { Provider } from "../../provider/provider.ts";
import { nextRun } from "../../provider/scheduler.ts";
import { listReorganizations, reorganize } from "../../queue/upkeep/reorganize.ts";
import { changeRetention, readRetention } from "../../queue/upkeep/retention.ts";
import type { Api } from "../api.ts";
import { optionalBody, pageOf, pageQuery } from "../contract/common.ts";
import { newReorganization, reorganization, retention, retentionChanges } from "../contract/queues.ts";

const tags = ["Reorganization"];
const config = { needs: "operator" } as const;

export function reorganizationRoutes(api: Api, { queues, scheduler, timeZone }: Provider): void {
  api.route({
    method: "GET",
    url: "/v1/settings/retention",
    config,
    schema: { tags, summary: "Show how long data is kept", response: { 200: retention } },
    handler: () => readRetention(queues.db.sql),
  });

  api.route({
    method: "PUT",
    url: "/v1/settings/retention",
    config,
    schema: {
      tags,
      summary: "Change how long data is kept",
      description: "A setting left out stays as it is.",
      body: retentionChanges,
      response: { 200: retention },
    },
    async handler({ body }) {
      if (body.schedule !== undefined) nextRun(body.schedule, timeZone, queues.clock.now());
      const changed = await changeRetention(queues.db.sql, body);
      await scheduler.replan();
      return changed;
    },
  });

  api.route({
    method: "POST",
    url: "/v1/reorganizations",
    config,
    schema: {
      tags,
      summary: "Reorganize now",
      body: optionalBody(newReorganization),
      response: { 200: reorganization },
    },
    handler: ({ body }) => reorganize(queues, { ...body, trigger: "demand" }),
  });

  api.route({
    method: "GET",
    url: "/v1/reorganizations",
    config,
    schema: {
      tags,
      summary: "List past runs, newest first",
      querystring: pageQuery,
      response: { 200: pageOf(reorganization) },
    },
    handler: ({ query }) => listReorganizations(queues.db.sql, query),
  });
}
