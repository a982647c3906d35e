import { mayUse, requireUse } from "../../access/principal.ts";
import { activate } from "../../content/activate.ts";
import { findStandardSource, standardContent } from "../../content/standard-content.ts";
import { normalizeDefinition } from "../../model/normalize-definition.ts";
import { toPage } from "../../model/page.ts";
import { matchesName } from "../../model/pattern.ts";
import type { Provider } from "../../provider/provider.ts";
import type { Api } from "../api.ts";
import { namePageQuery, nameParams, optionalBody, pageOf } from "../contract/common.ts";
import { datasource, defineQuery } from "../contract/datasources.ts";
import { activation, standardSource } from "../contract/logistics.ts";
import { showDataSource, showPage } from "../views.ts";

const tags = ["Logistics"];
const config = { needs: "admin" } as const;

export function contentRoutes(api: Api, provider: Provider): void {
  api.route({
    method: "GET",
    url: "/v1/content",
    config,
    schema: {
      tags,
      summary: "List the standard DataSources",
      querystring: namePageQuery,
      response: { 200: pageOf(standardSource) },
    },
    async handler({ principal, query: { pattern = "*", cursor = "", limit } }) {
      const found = standardContent.filter(
        ({ name }) => name > cursor && matchesName(pattern, name) && mayUse(principal, name),
      );
      const active = await provider.queues.catalog.list((name) => found.some((standard) => standard.name === name));
      return showPage(
        toPage(found, limit, ({ name }) => name),
        ({ name, application, definition }) => {
          const isActive = active.some((source) => source.name === name);
          return { name, application, active: isActive, ...normalizeDefinition(definition) };
        },
      );
    },
  });

  api.route({
    method: "POST",
    url: "/v1/content/:name/activate",
    config,
    schema: {
      tags,
      summary: "Activate a standard DataSource",
      description: "One that is active keeps its rows and its definition, but for what the body asks.",
      params: nameParams,
      querystring: defineQuery,
      body: optionalBody(activation),
      response: { 200: datasource, 201: datasource },
    },
    async handler({ principal, params, query, body }, reply) {
      requireUse(principal, params.name);
      const { source, effect } = await activate(provider, findStandardSource(params.name), { ...body, ...query });
      return reply.code(effect === "created" ? 201 : 200).send(showDataSource(source));
    },
  });
}
