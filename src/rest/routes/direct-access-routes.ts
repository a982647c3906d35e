import { callerSignal } from "../../http/caller-signal.ts";
import { previewSource, probeConnections, queryRows, queryTotals } from "../../provider/direct-access.ts";
import type { Provider } from "../../provider/provider.ts";
import type { Api } from "../api.ts";
import { directAccessOperations as operations } from "../contract/operations/direct-access-operations.ts";
import { namedForReading } from "../named.ts";
import { sendRows } from "../send-rows.ts";

export function directAccessRoutes(api: Api, provider: Provider): void {
  api.route({
    ...operations.previewDataSource,
    async handler(call, reply) {
      const source = await namedForReading(provider, call, reply);
      const { report, ...rows } = await previewSource(provider, source, { ...call.body, signal: callerSignal(reply) });
      await sendRows(reply, { format: "json", ...rows, changeColumns: false, members: { ...report } });
    },
  });

  api.route({
    ...operations.queryDataSource,
    async handler(call, reply) {
      const source = await namedForReading(provider, call, reply);
      const wanted = { ...call.body, signal: callerSignal(reply) };
      if (wanted.groupBy.length + wanted.aggregates.length > 0)
        return { rows: await queryTotals(provider, source, wanted) };
      await sendRows(reply, { format: "json", ...queryRows(provider, source, wanted), changeColumns: false });
    },
  });

  api.route({
    ...operations.listConnections,
    handler: async () => ({ items: await probeConnections(provider), next: null }),
  });
}
