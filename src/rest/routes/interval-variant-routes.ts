import {
  deleteVariant,
  getVariant,
  type IntervalVariant,
  listVariants,
  putVariant,
} from "../../logistics/mass/interval-variants.ts";
import { cutSubareas, rangesOf } from "../../model/subareas.ts";
import type { Provider } from "../../provider/provider.ts";
import type { Api } from "../api.ts";
import type { IntervalVariant as Shown } from "../contract/mass-runs.ts";
import { intervalVariantOperations as operations } from "../contract/operations/interval-variant-operations.ts";
import { showPage } from "../views.ts";

const show = (variant: IntervalVariant): Shown => ({ ...variant, ranges: rangesOf(variant) });

export function intervalVariantRoutes(api: Api, { queues: { db } }: Provider): void {
  api.route({
    ...operations.listIntervalVariants,
    handler: async ({ query }) => showPage(await listVariants(db.sql, query), show),
  });

  api.route({
    ...operations.getIntervalVariant,
    handler: async ({ params }) => show(await getVariant(db.sql, params.name)),
  });

  api.route({
    ...operations.putIntervalVariant,
    async handler({ params, body }, reply) {
      const variant = { name: params.name, ...cutSubareas(body) };
      return reply.code((await putVariant(db.sql, variant)) ? 201 : 200).send(show(variant));
    },
  });

  api.route({
    ...operations.deleteIntervalVariant,
    async handler({ params }, reply) {
      await deleteVariant(db.sql, params.name);
      return reply.code(204).send();
    },
  });
}
