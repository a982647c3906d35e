import { namePageQuery, nameParams, optionalBody, pageOf } from "../common.ts";
import { datasource, defineQuery } from "../datasources.ts";
import { activation, standardSource } from "../logistics.ts";
import { defineOperations } from "../operation.ts";

export const contentOperations = defineOperations("Logistics", {
  listContent: {
    method: "GET",
    url: "/v1/content",
    needs: "admin",
    summary: "List the standard DataSources",
    querystring: namePageQuery,
    response: { 200: pageOf(standardSource) },
  },
  activateContent: {
    method: "POST",
    url: "/v1/content/:name/activate",
    needs: "admin",
    summary: "Activate a standard DataSource",
    description: "One that is active keeps its rows and its definition, but for what the body asks.",
    params: nameParams,
    querystring: defineQuery,
    body: optionalBody(activation),
    response: { 200: datasource, 201: datasource },
  },
});
