import type { z } from "zod";
import { noSuchDataSource } from "../../catalog/catalog.ts";
import { type Page, toPage } from "../../model/page.ts";
import type { Provider } from "../../provider/provider.ts";
import type { Span } from "../../queue/read/read-units.ts";
import { spanOf, wholeRequest } from "../../queue/requests/read-request.ts";
import { listQueues } from "../../queue/status/list-queues.ts";
import { listUnits } from "../../queue/status/list-units.ts";
import { readQueueStatuses } from "../../queue/status/queue-status.ts";
import { queueItself } from "../../queue/write/pack-units.ts";
import type { Api } from "../api.ts";
import { queueOperations as operations } from "../contract/operations/queue-operations.ts";
import type { Unit, unitsQuery } from "../contract/queues.ts";
import { namePatterns, Reach } from "../reach.ts";
import { showPage, showQueue, showUnit } from "../views.ts";

export function queueRoutes(api: Api, provider: Provider): void {
  const { queues } = provider;
  const reach = new Reach(provider);

  async function unitsIn(datasourceId: number, span: Span, query: z.output<typeof unitsQuery>): Promise<Page<Unit>> {
    const { sort, cursor, limit } = query;
    const rising = sort === "from";
    const rest = rising
      ? { from: Math.max(span.from, Number(cursor ?? 0)) }
      : { to: Math.min(span.to, Number(cursor ?? span.to)) };
    const units = await listUnits(
      queues.db.sql,
      datasourceId,
      { ...span, ...rest },
      limit + 1,
      rising ? "asc" : "desc",
    );
    return toPage(units.map(showUnit), limit, ({ from, to }) => (rising ? to : from));
  }

  api.route({
    ...operations.listQueues,
    async handler(call) {
      const patterns = namePatterns(call, call.query.pattern);
      return showPage(await listQueues(queues, { ...call.query, patterns }), showQueue);
    },
  });

  api.route({
    ...operations.getQueue,
    async handler(call) {
      const [status] = await readQueueStatuses(queues, [await reach.datasource(call, call.params.name)]);
      if (!status) throw noSuchDataSource(call.params.name);
      return showQueue(status);
    },
  });

  api.route({
    ...operations.listQueueUnits,
    async handler(call) {
      const { id } = await reach.datasource(call, call.params.name);
      return unitsIn(id, { snapshotId: queueItself, from: 0, to: Number.MAX_SAFE_INTEGER }, call.query);
    },
  });

  api.route({
    ...operations.listRequestUnits,
    async handler(call) {
      const request = await reach.request(call, call.params.id);
      return unitsIn(request.datasource_id, spanOf(request, wholeRequest(request)), call.query);
    },
  });
}
