import type { FastifyReply } from "fastify";

/** Aborted when the caller hangs up before it has its answer. */
export function callerSignal({ raw }: FastifyReply): AbortSignal {
  const caller = new AbortController();
  if (raw.destroyed) caller.abort();
  raw.once("close", () => raw.writableFinished || caller.abort());
  return caller.signal;
}
