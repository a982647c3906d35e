import type { FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { OdpError } from "../../../core/model/errors.ts";
import { packageCount } from "../../../core/model/request-state.ts";
import { endSubscription } from "../../../provider/use-cases/manage-subscriptions.ts";
import type { Provider } from "../../../provider/use-cases/provider.ts";
import {
  type Part,
  packageOf,
  type Request,
  readPositions,
  readRequest,
  refuseCancelled,
  requirePeekable,
} from "../../../provider/use-cases/requests/read-requests.ts";
import { tappedDelivery } from "../../http/lab-tap.ts";
import { flag, idParams } from "../contract/common.ts";
import { rowPositions } from "../contract/requests.ts";
import { dataPackage, formatQuery, inEveryFormat, rows } from "../contract/rows.ts";
import { namedRequest } from "../named.ts";
import { defineRoutes, route } from "../route.ts";
import { type RowsResponse, sendRows } from "../send-rows.ts";

const packageParams = idParams.extend({ n: z.string().meta({ description: "From 1.", example: "1" }) });
const fetchQuery = formatQuery.extend({ peek: flag.describe("Looks without counting as fetched.") });

export const packageRoutes = defineRoutes("Requests", (provider: Provider) => ({
  fetchPackage: route({
    method: "GET",
    url: "/v1/requests/:id/packages/:n",
    needs: "subscriber",
    summary: "Fetch a package",
    description: "In any order and in parallel. A package holds the same rows each time it is read.",
    params: packageParams,
    querystring: fetchQuery,
    response: { 200: inEveryFormat(dataPackage) },
    async handler(call, reply) {
      const request = await namedRequest(provider, call);
      const { number, ...part } = packageOf(request, call.params.n);
      const next = number < packageCount(request) ? `/v1/requests/${request.id}/packages/${number + 1}` : null;
      if (next) reply.header("link", `<${next}>; rel="next"`);
      await sendPart(provider, reply, request, part, call.query, { package: number, next });
    },
  }),

  getPositions: route({
    method: "GET",
    url: "/v1/requests/:id/packages/:n/positions",
    needs: "subscriber",
    summary: "Show where in the queue each row of a package stands",
    description: "For a consumer that keeps versions. It does not count as fetching.",
    params: packageParams,
    response: { 200: rowPositions },
    async handler(call) {
      const request = await namedRequest(provider, call);
      return readPositions(provider, request, packageOf(request, call.params.n));
    },
  }),

  fetchRows: route({
    method: "GET",
    url: "/v1/requests/:id/rows",
    needs: "subscriber",
    summary: "Fetch all packages as one stream",
    params: idParams,
    querystring: fetchQuery,
    response: { 200: inEveryFormat(rows) },
    async handler(call, reply) {
      const request = await namedRequest(provider, call);
      await sendPart(provider, reply, request, { start: 0, end: request.changes }, call.query);
    },
  }),
}));

async function sendPart(
  provider: Provider,
  reply: FastifyReply,
  request: Request,
  part: Part,
  { format, peek }: z.output<typeof fetchQuery>,
  members?: RowsResponse["members"],
): Promise<void> {
  if (peek) requirePeekable(request);
  else {
    refuseCancelled(request);
    await meetFaults(reply.request, provider, request, part.start / request.package_size + 1);
  }
  const { changes, delivery: stored, markFetched } = await readRequest(provider, request, part);
  const delivery = peek ? stored : await tappedDelivery(reply.request.lab, stored);
  const onFlushed = peek || request.status !== "ready" ? undefined : markFetched;
  await sendRows(reply, { format, changes, delivery, changeColumns: true, members, onFlushed });
}

/** Under --lab, lets a fault rule answer before a package is read. */
async function meetFaults({ lab }: FastifyRequest, provider: Provider, request: Request, page: number): Promise<void> {
  if (!lab) return;
  const { id, mode, subscription_id, datasource_id } = request;
  await lab.beforePage({ mode, page });
  if (subscription_id === null || !(await lab.take("end-subscription"))) return;
  await endSubscription(provider, { id: subscription_id, datasource_id });
  throw new OdpError("not-found", `There is no request ${id} any more: its subscription has ended.`);
}
