import { requireUse } from "../../access/principal.ts";
import { OdpError } from "../../model/errors.ts";
import { putDataSource, removeDataSource } from "../../provider/datasources.ts";
import type { Provider } from "../../provider/provider.ts";
import type { Api } from "../api.ts";
import { namePageQuery, nameParams, noContent, pageOf } from "../contract/common.ts";
import { datasource, defineQuery, definitionInput, deleteQuery } from "../contract/datasources.ts";
import { Reach } from "../reach.ts";
import { showDataSource, showPage } from "../views.ts";

const tags = ["DataSources"];

export function datasourceRoutes(api: Api, provider: Provider): void {
  const reach = new Reach(provider);

  api.route({
    method: "GET",
    url: "/v1/datasources",
    config: { needs: "login" },
    schema: { tags, summary: "List DataSources", querystring: namePageQuery, response: { 200: pageOf(datasource) } },
    handler: async (call) => showPage(await reach.datasources(call, call.query), showDataSource),
  });

  api.route({
    method: "GET",
    url: "/v1/datasources/:name",
    config: { needs: "login" },
    schema: { tags, summary: "Show a DataSource", params: nameParams, response: { 200: datasource } },
    handler: async (call) => showDataSource(await reach.datasource(call, call.params.name)),
  });

  api.route({
    method: "PUT",
    url: "/v1/datasources/:name",
    config: { needs: "admin" },
    schema: {
      tags,
      summary: "Define a DataSource, or change it",
      description:
        "Adding or widening a field keeps data and subscriptions. The `odp-effect` header says what a change did.",
      params: nameParams,
      querystring: defineQuery,
      body: definitionInput,
      response: { 200: datasource, 201: datasource },
    },
    async handler({ principal, params: { name }, query, body }, reply) {
      requireUse(principal, name);
      if (body.name !== undefined && body.name.toUpperCase() !== name.toUpperCase()) {
        throw new OdpError("invalid-definition", `The body names another DataSource than ${name}. Remove its "name".`);
      }
      const { source, effect } = await putDataSource(provider, name, body, query.reset);
      return reply
        .code(effect === "created" ? 201 : 200)
        .header("odp-effect", effect)
        .send(showDataSource(source));
    },
  });

  api.route({
    method: "DELETE",
    url: "/v1/datasources/:name",
    config: { needs: "admin" },
    schema: {
      tags,
      summary: "Delete a DataSource with its data",
      params: nameParams,
      querystring: deleteQuery,
      response: { 204: noContent },
    },
    async handler({ principal, params, query }, reply) {
      requireUse(principal, params.name);
      await removeDataSource(provider, params.name, query.force);
      return reply.code(204).send();
    },
  });
}
