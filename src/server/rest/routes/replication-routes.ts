import { z } from "zod";
import { viewerOf } from "../../../provider/access/principal.ts";
import type { Provider } from "../../../provider/use-cases/provider.ts";
import {
  listReplications,
  type ReplicationStatus,
  showReplication,
} from "../../../provider/use-cases/replications/replication-status.ts";
import {
  deleteReplication,
  putReplication,
  refreshReplication,
  setPaused,
} from "../../../provider/use-cases/replications/replications.ts";
import { flag, namePageQuery, noContent, pageOf } from "../contract/common.ts";
import { replication, replicationName, replicationSettings } from "../contract/replications.ts";
import { defineRoutes, route } from "../route.ts";

const forceQuery = z.strictObject({ force: flag.describe("Also deletes DataSources that have subscriptions.") });

const replicationParams = z.object({
  name: replicationName.meta({ description: "In any letter case.", example: "shop" }),
});

export const replicationRoutes = defineRoutes("Replications", (provider: Provider) => ({
  listReplications: route({
    method: "GET",
    url: "/v1/replications",
    needs: "login",
    summary: "List replications",
    querystring: namePageQuery,
    response: { 200: pageOf(replication) },
    handler: ({ query, principal }) => listReplications(provider, query, viewerOf(principal)),
  }),

  getReplication: route({
    method: "GET",
    url: "/v1/replications/:name",
    needs: "login",
    summary: "Show a replication, its tables and its lag",
    description: "It shows the tables whose DataSources the caller may use. A limited user who may use none gets 404.",
    params: replicationParams,
    querystring: z.strictObject({ refresh: flag.describe("First looks for tables that are new, renamed or dropped.") }),
    response: { 200: replication },
    async handler({ params: { name }, query, principal }) {
      const show = (): Promise<ReplicationStatus> => showReplication(provider, name, viewerOf(principal));
      // Showing it first refuses a caller who may not see it.
      return query.refresh
        ? show()
            .then(() => refreshReplication(provider, name))
            .then(show)
        : show();
    },
  }),

  putReplication: route({
    method: "PUT",
    url: "/v1/replications/:name",
    needs: "operator",
    summary: "Replicate a database",
    description:
      "Defines a DataSource for each matching table, now and later, and deletes those of tables that no longer match. " +
      "If the source lacks a setting or a right, the answer says what to run.",
    params: replicationParams,
    querystring: forceQuery,
    body: replicationSettings,
    response: { 200: replication, 201: replication },
    async handler({ params: { name }, query, body, principal }, reply) {
      const created = await putReplication(provider, name, body, query.force);
      return reply.code(created ? 201 : 200).send(await showReplication(provider, name, viewerOf(principal)));
    },
  }),

  pauseReplication: route({
    method: "POST",
    url: "/v1/replications/:name/pause",
    needs: "operator",
    summary: "Pause a replication",
    description:
      "Its slot, publications and triggers leave the source, unless other DataSources use them: `log` is null once the slot is gone. " +
      "Requests fail with source-unavailable meanwhile.",
    params: replicationParams,
    response: { 200: replication },
    async handler({ params: { name }, principal }) {
      await setPaused(provider, name, true);
      return showReplication(provider, name, viewerOf(principal));
    },
  }),

  resumeReplication: route({
    method: "POST",
    url: "/v1/replications/:name/resume",
    needs: "operator",
    summary: "Resume a replication",
    description: "Each table is compared, and subscribers get what differs as a delta.",
    params: replicationParams,
    response: { 200: replication },
    async handler({ params: { name }, principal }) {
      await setPaused(provider, name, false);
      return showReplication(provider, name, viewerOf(principal));
    },
  }),

  deleteReplication: route({
    method: "DELETE",
    url: "/v1/replications/:name",
    needs: "operator",
    summary: "Delete a replication and its DataSources",
    description: "The slot and the publications go with the connection's last log source.",
    params: replicationParams,
    querystring: forceQuery,
    response: { 204: noContent },
    async handler({ params, query }, reply) {
      await deleteReplication(provider, params.name, query.force);
      return reply.code(204).send();
    },
  }),
}));
