import { callerSignal } from "../../http/caller-signal.ts";
import { dynamicFilter } from "../../provider/dynamic-filter.ts";
import { previewRows } from "../../provider/preview.ts";
import type { Provider } from "../../provider/provider.ts";
import { readRows } from "../../provider/read-rows.ts";
import { Aggregation } from "../../sources/direct/aggregate.ts";
import type { Api } from "../api.ts";
import { directAccessOperations as operations } from "../contract/operations/direct-access-operations.ts";
import { Reach } from "../reach.ts";
import { sendRows } from "../send-rows.ts";

export function directAccessRoutes(api: Api, provider: Provider): void {
  const reach = new Reach(provider);

  api.route({
    ...operations.previewDataSource,
    async handler(call, reply) {
      const { fields, skip, packageSize, calls } = call.body;
      const source = await reach.datasource(call, call.params.name);
      const columns = source.project(fields);
      const { rows, report } = await previewRows(provider, source, {
        skip,
        packageSize,
        calls,
        columns,
        predicate: dynamicFilter(provider, source, call.body)?.predicate,
        signal: callerSignal(reply),
      });
      await sendRows(reply, {
        format: "json",
        changes: [rows],
        delivery: { source, mode: "full", columns },
        changeColumns: false,
        members: { ...report },
      });
    },
  });

  api.route({
    ...operations.queryDataSource,
    async handler(call, reply) {
      const { fields, groupBy, aggregates } = call.body;
      const source = await reach.datasource(call, call.params.name);
      const aggregation =
        groupBy.length + aggregates.length > 0 ? new Aggregation(source, groupBy, aggregates) : undefined;
      const columns = aggregation?.columns ?? source.project(fields);
      const predicate = dynamicFilter(provider, source, call.body)?.predicate;
      const changes = readRows(provider, source, { predicate, columns, signal: callerSignal(reply) });
      if (aggregation) return { rows: await aggregation.over(changes) };
      await sendRows(reply, {
        format: "json",
        changes,
        delivery: { source, mode: "full", columns },
        changeColumns: false,
      });
    },
  });

  api.route({
    ...operations.listConnections,
    handler: async () => ({ items: await provider.sources.connections.probe(), next: null }),
  });
}
