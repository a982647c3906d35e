import { describe, expect, it } from "vitest";
import type { Api } from "../support/provider.ts";
import { entitySet, nameOf, type Route, send, useRouteTable } from "./route-table.ts";

const table = useRouteTable();

/** The routes whose answer to this caller is not as it should be. */
async function exceptions(api: Api, routes: Route[], isRight: (answer: { status: number; text: string }) => boolean) {
  expect(routes.length).toBeGreaterThan(0);
  const found: string[] = [];
  for (const route of routes) if (!isRight(await send(api, table.callOf(route)))) found.push(nameOf(route));
  return found;
}

const reads = () => table.routes.filter(({ method }) => method === "GET");

describe("every route", () => {
  it("says what it needs", () => {
    expect(table.routes.length).toBeGreaterThan(100);
    expect(table.routes.filter(({ needs }) => needs === undefined).map(nameOf)).toEqual([]);
  });

  it("but those for health asks for a login", async () => {
    const open = await exceptions(table.provider, table.routes, ({ status }) => status === 401);
    expect(open.sort()).toEqual(["GET /health/live", "GET /health/ready", "HEAD /health/live", "HEAD /health/ready"]);
  });

  it.each([
    [
      "subscriber",
      /^\/sap\/|^\/v1\/(subscriptions|requests|composite-requests|datasources\/:name\/(requests|preview|query|reconciliations)$)/,
    ],
    ["producer", /^\/v1\/(changes|datasources\/:name\/changes|files\/:name)$/],
  ])("refuses a %s unless it is for that role", async (role, mayChange) => {
    const user = await table.addUser(role, [role]);
    const closed = table.routes.filter(({ needs }) => ![role, "login", "public"].includes(needs!));
    expect(await exceptions(user, closed, ({ status }) => status === 403)).toEqual([]);

    const changing = table.routes.filter((route) => !closed.includes(route) && !/GET|HEAD/.test(route.method));
    expect(changing.filter(({ url }) => !mayChange.test(url)).map(nameOf)).toEqual([]);
  });

  it("keeps rows from a user who may only post", async () => {
    const producer = await table.addUser("poster", ["producer"]);
    expect(await exceptions(producer, reads(), ({ text }) => !/classified|CONFIDENTIAL/.test(text))).toEqual([]);
  });

  it("treats another subscriber's ids as if there were none, and lists none", async () => {
    const stranger = await table.addUser("stranger", ["subscriber"]);
    const before = await table.admin.get(table.request.links.self);
    const byId = table.routes.filter(({ url, needs }) => url.includes(":id") && needs === "subscriber");
    expect(await exceptions(stranger, byId, ({ status }) => status === 404)).toEqual([]);
    expect(await exceptions(stranger, reads(), ({ text }) => !/CONFIDENTIAL|"owner":"owner"/.test(text))).toEqual([]);

    expect((await stranger.get(`/v1/requests?subscription=${table.subscription.id}`)).items).toEqual([]);
    const own = await stranger.subscribe("ZOWN");
    const rewind = await stranger.call("POST", `${own.links.self}/rewind`, { request: table.request.id });
    expect(rewind.status).toBe(404);
    const sameName = { datasource: "ZOWN", subscriber: "CONFIDENTIAL", initialData: false };
    expect((await stranger.call("POST", "/v1/subscriptions", sameName)).status).toBe(409);
    expect(await table.admin.get(table.request.links.self)).toEqual(before);
  });

  it("refuses another subscriber's OData links", async () => {
    await table.admin.post("ZOWN", [{ ID: "B" }]);
    const stranger = await table.addUser("onlooker", ["subscriber"]);
    const linkOf = async (prefer: string) => {
      const { d } = await table.owner.ok("GET", `${entitySet}?$format=json`, undefined, { prefer });
      return (d.__next ?? d.__delta).slice(table.owner.url.length);
    };
    for (const prefer of ["odata.maxpagesize=1", "odata.track-changes,odata.maxpagesize=1", "odata.track-changes"]) {
      const link = await linkOf(prefer);
      expect([(await stranger.call("GET", link)).status, (await table.owner.call("GET", link)).status]).toEqual([
        400, 200,
      ]);
    }
  });

  it("keeps an admin of other DataSources from this one", async () => {
    const limited = await table.addUser("limited", ["admin"], ["ZOTHER"]);
    const concerned = table.routes.filter(
      (route) => /ZOWN/.test(JSON.stringify(table.callOf(route))) || route.url.includes(":id"),
    );
    expect(await exceptions(limited, concerned, ({ status }) => [403, 404, 405].includes(status))).toEqual([]);
    const others = reads().filter((route) => !concerned.includes(route));
    expect(await exceptions(limited, others, ({ text }) => !text.includes("ZOWN"))).toEqual([]);
  });

  it("under /v1 refuses a query parameter that it does not know", async () => {
    const ignoring: string[] = [];
    for (const route of table.routes.filter(({ url }) => url.startsWith("/v1/"))) {
      const call = table.callOf(route);
      const { status } = await send(table.admin, { ...call, path: `${call.path.split("?")[0]}?dry=true` });
      if (status !== 400) ignoring.push(nameOf(route));
    }
    expect(ignoring).toEqual([]);
  });
});
