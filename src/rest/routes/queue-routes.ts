import { noSuchDataSource } from "../../catalog/catalog.ts";
import { type Page, type PageQuery, toPage } from "../../model/page.ts";
import type { Provider } from "../../provider/provider.ts";
import type { Span } from "../../queue/read/read-units.ts";
import { spanOf, wholeRequest } from "../../queue/requests/read-request.ts";
import { listUnits, readQueueStatuses } from "../../queue/upkeep/queue-status.ts";
import { queueItself } from "../../queue/write/pack-units.ts";
import type { Api } from "../api.ts";
import { idParams, namePageQuery, nameParams, pageOf, pageQuery } from "../contract/common.ts";
import { queue, type Unit, unit } from "../contract/queues.ts";
import { Reach } from "../reach.ts";
import { showQueue, showUnit } from "../views.ts";

const tags = ["Queues"];
const config = { needs: "admin" } as const;

export function queueRoutes(api: Api, provider: Provider): void {
  const { queues } = provider;
  const reach = new Reach(provider);

  async function unitsIn(datasourceId: number, span: Span, { cursor, limit }: PageQuery): Promise<Page<Unit>> {
    const from = Math.max(span.from, Number(cursor ?? 0));
    const units = await listUnits(queues.db.sql, datasourceId, { ...span, from }, limit + 1);
    return toPage(units.map(showUnit), limit, ({ to }) => to);
  }

  api.route({
    method: "GET",
    url: "/v1/queues",
    config,
    schema: { tags, summary: "List queues", querystring: namePageQuery, response: { 200: pageOf(queue) } },
    async handler(call) {
      const { items, next } = await reach.datasources(call, call.query);
      return { items: (await readQueueStatuses(queues, items)).map(showQueue), next };
    },
  });

  api.route({
    method: "GET",
    url: "/v1/queues/:name",
    config,
    schema: { tags, summary: "Show a queue", params: nameParams, response: { 200: queue } },
    async handler(call) {
      const [status] = await readQueueStatuses(queues, [await reach.datasource(call, call.params.name)]);
      if (!status) throw noSuchDataSource(call.params.name);
      return showQueue(status);
    },
  });

  api.route({
    method: "GET",
    url: "/v1/queues/:name/units",
    config,
    schema: {
      tags,
      summary: "List a queue's units, oldest first",
      params: nameParams,
      querystring: pageQuery,
      response: { 200: pageOf(unit) },
    },
    async handler(call) {
      const { id } = await reach.datasource(call, call.params.name);
      return unitsIn(id, { snapshotId: queueItself, from: 0, to: Number.MAX_SAFE_INTEGER }, call.query);
    },
  });

  api.route({
    method: "GET",
    url: "/v1/requests/:id/units",
    config: { needs: "subscriber" },
    schema: {
      tags: ["Requests"],
      summary: "List a request's units",
      params: idParams,
      querystring: pageQuery,
      response: { 200: pageOf(unit) },
    },
    async handler(call) {
      const request = await reach.request(call, call.params.id);
      return unitsIn(request.datasource_id, spanOf(request, wholeRequest(request)), call.query);
    },
  });
}
