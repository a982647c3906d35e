import { requireUse } from "../../access/principal.ts";
import { callerSignal } from "../../http/caller-signal.ts";
import { receiveBody } from "../../http/receive-body.ts";
import { type Input, postChanges, tryPost } from "../../provider/post-changes.ts";
import type { Provider } from "../../provider/provider.ts";
import { readRows } from "../../provider/read-rows.ts";
import type { Api } from "../api.ts";
import { changeOperations as operations } from "../contract/operations/change-operations.ts";
import { namedDataSource } from "../named.ts";
import { rowReaderFor } from "../receive-rows.ts";
import { sendRows } from "../send-rows.ts";

export function changeRoutes(api: Api, provider: Provider): void {
  api.route({
    ...operations.postChanges,
    async handler(call, reply) {
      const { principal, params, headers } = call;
      requireUse(principal, params.name);
      const { snapshot, dryRun, ...fileOptions } = call.query;
      const { limit, numbering, read } = rowReaderFor(call, fileOptions, snapshot);
      const key = headers["idempotency-key"];
      const body = await receiveBody(call, limit, key !== undefined);
      const input: Input = {
        read: (source, details) => read(body, source, details),
        bytes: body.size,
        numbering,
        snapshot,
        idempotencyKey: key === undefined ? undefined : { owner: principal.name, key, bodyHash: body.sha256! },
      };
      if (dryRun) return reply.send(await tryPost(provider, params.name, input).finally(body.close));
      const result = await postChanges(provider, params.name, input).finally(body.close);
      return reply.code("queued" in result ? 202 : 200).send(result);
    },
  });

  api.route({
    ...operations.readRows,
    async handler(call, reply) {
      const source = await namedDataSource(provider, call);
      await sendRows(reply, {
        format: call.query.format,
        changes: readRows(provider, source, { signal: callerSignal(reply) }),
        delivery: { source, mode: "full", columns: source.transferred },
        changeColumns: false,
      });
    },
  });
}
