import type { FastifyRequest } from "fastify";
import type { Delivery } from "../../lines/deliver-changes.ts";
import type { Provider } from "../../provider/provider.ts";
import { readQueueEnds } from "../../queue/queue-locks.ts";
import { peekChanges } from "../../queue/read/peek-changes.ts";
import { dataReorganized, readUnits, type Span } from "../../queue/read/read-units.ts";
import { deliveryOf, requirePeekable, spanOf, wholeRequest } from "../../queue/requests/read-request.ts";
import { queueItself } from "../../queue/write/pack-units.ts";
import type { Api } from "../api.ts";
import { peekOperations as operations } from "../contract/operations/peek-operations.ts";
import { Reach } from "../reach.ts";
import { sendRows } from "../send-rows.ts";

type Bounds = Partial<Pick<Span, "from" | "to">>;

function narrow(span: Span, { from = span.from, to = span.to }: Bounds): Span {
  return { ...span, from: Math.max(span.from, from), to: Math.min(span.to, to) };
}

/** Looking at stored rows. None of these calls counts as fetching. */
export function peekRoutes(api: Api, provider: Provider): void {
  const { db, catalog } = provider.queues;
  const reach = new Reach(provider);

  async function partOfQueue(call: FastifyRequest, name: string, bounds: Bounds): Promise<[Delivery, Span]> {
    const source = await reach.datasource(call, name);
    const { head, tail } = await readQueueEnds(db.sql, source);
    if ((bounds.from ?? tail.position) < tail.position) {
      throw dataReorganized(`The changes before position ${tail.position}`, "Start there or later.");
    }
    const span = narrow({ snapshotId: queueItself, from: tail.position, to: head.position }, bounds);
    return [{ source, mode: "delta", columns: source.transferred }, span];
  }

  api.route({
    ...operations.listQueueChanges,
    handler: async (call) => peekChanges(db, ...(await partOfQueue(call, call.params.name, call.query)), call.query),
  });

  api.route({
    ...operations.readQueueRows,
    async handler(call, reply) {
      const [delivery, span] = await partOfQueue(call, call.params.name, call.query);
      const changes = readUnits(db, delivery.source, span);
      await sendRows(reply, { format: call.query.format, changes, delivery, changeColumns: true });
    },
  });

  api.route({
    ...operations.listRequestChanges,
    async handler(call) {
      const request = await reach.request(call, call.params.id);
      requirePeekable(request);
      const delivery = deliveryOf(await catalog.resolve(request.datasource), request);
      return peekChanges(db, delivery, narrow(spanOf(request, wholeRequest(request)), call.query), call.query);
    },
  });
}
