import { setTimeout } from "node:timers/promises";
import { OdpError } from "../../model/errors.ts";
import type { Queues } from "../queues.ts";
import { buildName } from "./build-request.ts";
import { findRequest, type Request } from "./request-table.ts";

const pollMilliseconds = 100;
const longestPause = 1000;

/** Gives the request once it has stopped running, or as it is when time is up. Undefined if it is gone. */
export async function awaitRequest(
  queues: Queues,
  id: number,
  milliseconds: number,
  signal?: AbortSignal,
): Promise<Request | undefined> {
  const deadline = performance.now() + milliseconds;
  for (;;) {
    const building = queues.background.find(buildName(id));
    if (building) await settleWithin(building, Math.min(deadline - performance.now(), longestPause));
    const request = await findRequest(queues.db.sql, id);
    const left = deadline - performance.now();
    if (request?.status !== "running" || left <= 0 || signal?.aborted || queues.background.signal.aborted)
      return request;
    if (!building) await setTimeout(Math.min(left, pollMilliseconds));
  }
}

async function settleWithin(work: Promise<void>, milliseconds: number): Promise<void> {
  const timer = new AbortController();
  await Promise.race([work, setTimeout(Math.max(milliseconds, 0), undefined, timer).catch(() => {})]);
  timer.abort();
}

/** For a face that has no way to show a failed request. */
export function throwIfFailed({ id, error }: Request): void {
  if (error) throw new OdpError(error.code, error.detail, { request: id, errors: error.errors });
}
