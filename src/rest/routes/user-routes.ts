import type { User } from "../../access/user-table.ts";
import { noSuchUser, type Users } from "../../access/users.ts";
import { toPage } from "../../model/page.ts";
import { matchesName } from "../../model/pattern.ts";
import type { Api } from "../api.ts";
import { namePageQuery, noContent, pageOf } from "../contract/common.ts";
import * as contract from "../contract/users.ts";

const tags = ["Users"];
const config = { needs: "operator" } as const;
const { userParams: params, user } = contract;

export function userRoutes(api: Api, users: Users): void {
  api.route({
    method: "GET",
    url: "/v1/me",
    config: { needs: "login" },
    schema: { tags, summary: "Show who is calling", response: { 200: contract.me } },
    handler: async ({ principal }) => ({ ...principal, logins: await users.loginsOn() }),
  });

  api.route({
    method: "GET",
    url: "/v1/users",
    config,
    schema: { tags, summary: "List users", querystring: namePageQuery, response: { 200: pageOf(user) } },
    async handler({ query: { pattern = "*", cursor = "", limit } }) {
      const found = (await users.list(cursor)).filter(({ name }) => matchesName(pattern, name));
      return toPage(found.map(showUser), limit, ({ name }) => name);
    },
  });

  api.route({
    method: "GET",
    url: "/v1/users/:name",
    config,
    schema: { tags, summary: "Show a user", params, response: { 200: user } },
    async handler({ params: { name } }) {
      const found = await users.find(name);
      if (!found) throw noSuchUser(name);
      return showUser(found);
    },
  });

  api.route({
    method: "PUT",
    url: "/v1/users/:name",
    config,
    schema: {
      tags,
      summary: "Create or change a user",
      description: "The first user must be an admin, and turns logins on.",
      params,
      body: contract.userSettings,
      response: { 200: user, 201: user },
    },
    async handler(call, reply) {
      const { user, created } = await users.put(call.params.name, call.body);
      return reply.code(created ? 201 : 200).send(showUser(user));
    },
  });

  api.route({
    method: "DELETE",
    url: "/v1/users/:name",
    config,
    schema: {
      tags,
      summary: "Delete a user",
      description: "Its subscriptions stay, under the owner `NAME (deleted)`. The last admin cannot be deleted.",
      params,
      response: { 204: noContent },
    },
    async handler(call, reply) {
      await users.delete(call.params.name);
      return reply.code(204).send();
    },
  });
}

function showUser({ name, roles, datasources, changedAt }: User): contract.User {
  return { name, roles, datasources, changedAt: changedAt.toISOString() };
}
