import type { FastifyReply } from "fastify";
import type { z } from "zod";
import { tappedDelivery } from "../../http/lab-tap.ts";
import { OdpError } from "../../model/errors.ts";
import type { Provider } from "../../provider/provider.ts";
import {
  type Part,
  packageOf,
  readRequest,
  requirePeekable,
  wasCancelled,
  wholeRequest,
} from "../../queue/requests/read-request.ts";
import { packageCount, type Request } from "../../queue/requests/request-table.ts";
import type { Api } from "../api.ts";
import { packageOperations as operations } from "../contract/operations/package-operations.ts";
import type { fetchQuery } from "../contract/rows.ts";
import { meetFaults } from "../lab-faults.ts";
import { parseId, Reach } from "../reach.ts";
import { type RowsResponse, sendRows } from "../send-rows.ts";

export function packageRoutes(api: Api, provider: Provider): void {
  const reach = new Reach(provider);

  async function sendPart(
    reply: FastifyReply,
    request: Request,
    part: Part,
    { format, peek }: z.output<typeof fetchQuery>,
    members?: RowsResponse["members"],
  ): Promise<void> {
    if (peek) requirePeekable(request);
    else if (request.status === "cancelled") throw wasCancelled(request);
    else await meetFaults(reply.request, provider.queues, request, part.start / request.package_size + 1);
    const { changes, delivery: stored, markFetched } = await readRequest(provider.queues, request, part);
    const delivery = peek ? stored : await tappedDelivery(reply.request.lab, stored);
    const onFlushed = peek || request.status !== "ready" ? undefined : markFetched;
    await sendRows(reply, { format, changes, delivery, changeColumns: true, members, onFlushed });
  }

  api.route({
    ...operations.fetchPackage,
    async handler(call, reply) {
      const request = await reach.request(call, call.params.id);
      const number = parseId(
        call.params.n,
        (n) => new OdpError("not-found", `There is no package ${n}. They count from 1.`),
      );
      const part = packageOf(request, number);
      const next = number < packageCount(request) ? `/v1/requests/${request.id}/packages/${number + 1}` : null;
      if (next) reply.header("link", `<${next}>; rel="next"`);
      await sendPart(reply, request, part, call.query, { package: number, next });
    },
  });

  api.route({
    ...operations.fetchRows,
    async handler(call, reply) {
      const request = await reach.request(call, call.params.id);
      await sendPart(reply, request, wholeRequest(request), call.query);
    },
  });
}
