import type { FastifyRequest } from "fastify";
import type { RequestMode } from "../model/request.ts";
import type { Queues } from "../queue/queues.ts";
import { noSuchRequest, type Request } from "../queue/requests/request-table.ts";
import { endSubscription } from "../queue/subscriptions.ts";

/** Under --lab, a fault rule may cap the package size of a request that is being opened. */
export async function cappedPackageSize({ lab }: FastifyRequest, mode: RequestMode, wanted: number): Promise<number> {
  lab?.note({ mode });
  return Math.min(wanted, (await lab?.take("page-size"))?.size ?? wanted);
}

/** Under --lab, lets a fault rule answer before a package is read. */
export async function meetFaults(
  { lab }: FastifyRequest,
  queues: Queues,
  request: Request,
  page: number,
): Promise<void> {
  if (!lab) return;
  const { id, mode, subscription_id, datasource_id } = request;
  await lab.beforePage({ mode, page });
  if (subscription_id === null || !(await lab.take("end-subscription"))) return;
  await endSubscription(queues, { id: subscription_id, datasource_id });
  throw noSuchRequest(id);
}
