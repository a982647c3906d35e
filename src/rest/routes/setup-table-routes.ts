import type { FastifyRequest } from "fastify";
import {
  emptySetupTable,
  fillSetupTable,
  findSetupTable,
  requireSetupTable,
  type SetupTable,
} from "../../logistics/setup/setup-table.ts";
import type { DataSource } from "../../model/datasource.ts";
import { OdpError } from "../../model/errors.ts";
import { dynamicFilter } from "../../provider/dynamic-filter.ts";
import type { Provider } from "../../provider/provider.ts";
import type { Api } from "../api.ts";
import type { SetupTable as Shown } from "../contract/logistics.ts";
import { setupTableOperations as operations } from "../contract/operations/setup-table-operations.ts";
import { Reach } from "../reach.ts";

export function setupTableRoutes(api: Api, provider: Provider): void {
  const { queues } = provider;
  const reach = new Reach(provider);
  const ownerOf = async (call: FastifyRequest<{ Params: { name: string } }>): Promise<DataSource> => {
    const source = await reach.datasource(call, call.params.name);
    requireSetupTable(source);
    return source;
  };

  api.route({
    ...operations.getSetupTable,
    async handler(call) {
      const source = await ownerOf(call);
      return showSetupTable(source, await findSetupTable(queues.db.sql, source.id));
    },
  });

  api.route({
    ...operations.fillSetupTable,
    async handler(call) {
      const source = await ownerOf(call);
      const filled = await queues.catalog.withCurrent(source.name, (current) => {
        requireSetupTable(current);
        return fillSetupTable(queues, current, dynamicFilter(provider, current, call.body), queues.background.signal);
      });
      if (filled) return showSetupTable(source, filled);
      throw new OdpError("wrong-status", "Another call filled or emptied the setup table meanwhile. Look at it first.");
    },
  });

  api.route({
    ...operations.emptySetupTable,
    async handler(call, reply) {
      const { id } = await ownerOf(call);
      await queues.locks.run(id, ({ trx }) => emptySetupTable(trx, id));
      return reply.code(204).send();
    },
  });
}

function showSetupTable({ name }: DataSource, setup: SetupTable | undefined): Shown {
  return {
    datasource: name,
    status: setup ? "filled" : "empty",
    rows: setup?.rows ?? 0,
    selection: setup?.filter?.given ?? null,
    filledAt: setup?.filled_at.toISOString() ?? null,
    position: setup?.pointer.position ?? null,
    heldUntil: setup?.held_until.toISOString() ?? null,
  };
}
