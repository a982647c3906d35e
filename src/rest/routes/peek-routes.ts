import type { FastifyRequest } from "fastify";
import type { Delivery } from "../../lines/deliver-changes.ts";
import type { Provider } from "../../provider/provider.ts";
import { readQueueEnds } from "../../queue/queue-locks.ts";
import { peekChanges } from "../../queue/read/peek-changes.ts";
import { dataReorganized, readUnits, type Span } from "../../queue/read/read-units.ts";
import { deliveryOf, requirePeekable, spanOf, wholeRequest } from "../../queue/requests/read-request.ts";
import { queueItself } from "../../queue/write/pack-units.ts";
import type { Api } from "../api.ts";
import { idParams, nameParams, pageOf } from "../contract/common.ts";
import { change, changesQuery, queueRowsQuery } from "../contract/monitoring.ts";
import { inEveryFormat, rows } from "../contract/rows.ts";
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
    method: "GET",
    url: "/v1/queues/:name/changes",
    config: { needs: "admin" },
    schema: {
      tags: ["Queues"],
      summary: "Look at a queue's changes, with their before and after images",
      params: nameParams,
      querystring: changesQuery,
      response: { 200: pageOf(change) },
    },
    handler: async (call) => peekChanges(db, ...(await partOfQueue(call, call.params.name, call.query)), call.query),
  });

  api.route({
    method: "GET",
    url: "/v1/queues/:name/rows",
    config: { needs: "admin" },
    schema: {
      tags: ["Queues"],
      summary: "Read a queue's rows as a delta would deliver them",
      params: nameParams,
      querystring: queueRowsQuery,
      response: { 200: inEveryFormat(rows) },
    },
    async handler(call, reply) {
      const [delivery, span] = await partOfQueue(call, call.params.name, call.query);
      const changes = readUnits(db, delivery.source, span);
      await sendRows(reply, { format: call.query.format, changes, delivery, changeColumns: true });
    },
  });

  api.route({
    method: "GET",
    url: "/v1/requests/:id/changes",
    config: { needs: "subscriber" },
    schema: {
      tags: ["Requests"],
      summary: "Look at a request's changes, with their before and after images",
      description:
        "It does not count as fetching. Under a selection a page may be short or empty and still have a next.",
      params: idParams,
      querystring: changesQuery,
      response: { 200: pageOf(change) },
    },
    async handler(call) {
      const request = await reach.request(call, call.params.id);
      requirePeekable(request);
      const delivery = deliveryOf(await catalog.resolve(request.datasource), request);
      return peekChanges(db, delivery, narrow(spanOf(request, wholeRequest(request)), call.query), call.query);
    },
  });
}
