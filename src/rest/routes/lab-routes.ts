import { generateChanges } from "../../lab/generation/generate-changes.ts";
import { listGenerators, startGenerator, stopGenerator } from "../../lab/generation/generators.ts";
import { advanceClock, type Lab } from "../../lab/lab.ts";
import { resetAll, resetDataSource } from "../../lab/reset.ts";
import type { Api } from "../api.ts";
import { nameParams, noContent, optionalBody, pageOf } from "../contract/common.ts";
import { clockMove, generation, generator, type LabClock, labClock, resetScope } from "../contract/lab.ts";
import { queuedResult } from "../contract/logistics.ts";
import { postResult } from "../contract/rows.ts";

const tags = ["Lab (with --lab)"];
const config = { needs: "operator" } as const;

/** Time and data. */
export function labRoutes(api: Api, lab: Lab): void {
  const { provider, clock } = lab;
  const { db, catalog } = provider.queues;
  const showClock = (): LabClock => ({
    now: clock.now().toISOString(),
    timeZone: provider.timeZone,
    offsetSeconds: clock.offsetSeconds,
  });

  api.route({
    method: "GET",
    url: "/v1/lab/clock",
    config,
    schema: { tags, summary: "Show the time, and how far it is ahead", response: { 200: labClock } },
    handler: showClock,
  });

  api.route({
    method: "POST",
    url: "/v1/lab/clock",
    config,
    schema: {
      tags,
      summary: "Move time forward",
      description: "It holds for all instances, and runs the jobs that fall due.",
      body: clockMove,
      response: { 200: labClock },
    },
    handler: ({ body }) => advanceClock(lab, body.advanceSeconds).then(showClock),
  });

  api.route({
    method: "POST",
    url: "/v1/lab/datasources/:name/generate",
    config,
    schema: {
      tags,
      summary: "Post seeded changes, once or at a steady rate",
      description: "The same seed on the same rows gives the same changes. The answer is that of the first round.",
      params: nameParams,
      body: generation,
      response: { 200: postResult, 202: queuedResult },
    },
    async handler({ params, body: { everySeconds, times = null, ...recipe } }, reply) {
      const source = await catalog.get(params.name);
      const result = await generateChanges(provider, source, recipe);
      if (everySeconds) await startGenerator(db.sql, source, recipe, { everySeconds, times });
      return reply.code("queued" in result ? 202 : 200).send(result);
    },
  });

  api.route({
    method: "DELETE",
    url: "/v1/lab/datasources/:name/generate",
    config,
    schema: { tags, summary: "Stop generating at a steady rate", params: nameParams, response: { 204: noContent } },
    async handler({ params }, reply) {
      await stopGenerator(db.sql, await catalog.get(params.name));
      return reply.code(204).send();
    },
  });

  api.route({
    method: "GET",
    url: "/v1/lab/generators",
    config,
    schema: { tags, summary: "List what is generated at a steady rate", response: { 200: pageOf(generator) } },
    handler: async () => ({ items: await listGenerators(db.sql), next: null }),
  });

  api.route({
    method: "POST",
    url: "/v1/lab/reset",
    config,
    schema: {
      tags,
      summary: "Delete everything but users, or empty one DataSource",
      body: optionalBody(resetScope),
      response: { 204: noContent },
    },
    async handler({ body: { datasource } }, reply) {
      await (datasource === undefined ? resetAll(lab) : resetDataSource(lab, datasource));
      return reply.code(204).send();
    },
  });
}
