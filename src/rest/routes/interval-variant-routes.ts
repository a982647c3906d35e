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
import { namePageQuery, noContent, pageOf } from "../contract/common.ts";
import {
  intervalVariant,
  newIntervalVariant,
  type IntervalVariant as Shown,
  variantParams,
} from "../contract/mass-runs.ts";
import { showPage } from "../views.ts";

const tags = ["Mass activities"];
const url = "/v1/interval-variants/:name";
const show = (variant: IntervalVariant): Shown => ({ ...variant, ranges: rangesOf(variant) });

export function intervalVariantRoutes(api: Api, { queues: { db } }: Provider): void {
  api.route({
    method: "GET",
    url: "/v1/interval-variants",
    config: { needs: "admin" },
    schema: {
      tags,
      summary: "List interval variants",
      querystring: namePageQuery.omit({ pattern: true }),
      response: { 200: pageOf(intervalVariant) },
    },
    handler: async ({ query }) => showPage(await listVariants(db.sql, query), show),
  });

  api.route({
    method: "GET",
    url,
    config: { needs: "admin" },
    schema: { tags, summary: "Show an interval variant", params: variantParams, response: { 200: intervalVariant } },
    handler: async ({ params }) => show(await getVariant(db.sql, params.name)),
  });

  api.route({
    method: "PUT",
    url,
    config: { needs: "operator" },
    schema: {
      tags,
      summary: "Store an interval variant",
      description: "Runs that exist keep their intervals.",
      params: variantParams,
      body: newIntervalVariant,
      response: { 200: intervalVariant, 201: intervalVariant },
    },
    async handler({ params, body }, reply) {
      const variant = { name: params.name, ...cutSubareas(body) };
      return reply.code((await putVariant(db.sql, variant)) ? 201 : 200).send(show(variant));
    },
  });

  api.route({
    method: "DELETE",
    url,
    config: { needs: "operator" },
    schema: { tags, summary: "Delete an interval variant", params: variantParams, response: { 204: noContent } },
    async handler({ params }, reply) {
      await deleteVariant(db.sql, params.name);
      return reply.code(204).send();
    },
  });
}
