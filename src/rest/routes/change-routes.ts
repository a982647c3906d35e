import { requireUse } from "../../access/principal.ts";
import { callerSignal } from "../../http/caller-signal.ts";
import { receiveBody } from "../../http/receive-body.ts";
import { postChanges } from "../../provider/post-changes.ts";
import type { Provider } from "../../provider/provider.ts";
import { readRows } from "../../provider/read-rows.ts";
import type { Api } from "../api.ts";
import { nameParams } from "../contract/common.ts";
import { postQuery } from "../contract/file-options.ts";
import { queuedResult } from "../contract/logistics.ts";
import { formatQuery, inEveryFormat, postHeaders, postResult, rows, rowsBody } from "../contract/rows.ts";
import { Reach } from "../reach.ts";
import { rowReaderFor } from "../receive-rows.ts";
import { sendRows } from "../send-rows.ts";

const tags = ["Changes"];

export function changeRoutes(api: Api, provider: Provider): void {
  const reach = new Reach(provider);

  api.route({
    method: "POST",
    url: "/v1/datasources/:name/changes",
    config: { needs: "producer", rawBody: rowsBody },
    schema: {
      tags,
      summary: "Post changes",
      description:
        'Each row is an upsert by key, and a field left out keeps its stored value. `"ODQ_CHANGEMODE": "D"` deletes. ' +
        "One bad row stores nothing. Under queued update the answer is 202. The query parameters other than `snapshot` apply to files.",
      params: nameParams,
      querystring: postQuery,
      headers: postHeaders,
      response: { 200: postResult, 202: queuedResult },
    },
    async handler(call, reply) {
      const { principal, params, headers } = call;
      requireUse(principal, params.name);
      const { snapshot, ...fileOptions } = call.query;
      const { limit, numbering, read } = rowReaderFor(call, fileOptions);
      const key = headers["idempotency-key"];
      const body = await receiveBody(call, limit, key !== undefined);
      const result = await postChanges(provider, params.name, {
        read: (source) => read(body, source),
        bytes: body.size,
        numbering,
        snapshot,
        idempotencyKey: key === undefined ? undefined : { owner: principal.name, key, bodyHash: body.sha256! },
      }).finally(body.close);
      return reply.code("queued" in result ? 202 : 200).send(result);
    },
  });

  api.route({
    method: "GET",
    url: "/v1/datasources/:name/rows",
    config: { needs: "subscriber" },
    schema: {
      tags,
      summary: "Read the current rows",
      description: "A consistent snapshot, without change columns. It does not touch the queue.",
      params: nameParams,
      querystring: formatQuery,
      response: { 200: inEveryFormat(rows) },
    },
    async handler(call, reply) {
      const source = await reach.datasource(call, call.params.name);
      await sendRows(reply, {
        format: call.query.format,
        changes: readRows(provider, source, { signal: callerSignal(reply) }),
        delivery: { source, mode: "full", columns: source.transferred },
        changeColumns: false,
      });
    },
  });
}
