import { createForAbap } from "@sap-ux/axios-extension";
import { beforeAll, expect, test } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { Api, useProvider } from "../support/provider.ts";
import { Gateway, items } from "./gateway.ts";

const provider = useProvider({ adminPassword: "admin-password" });
let admin: Api;
let gateway: Gateway;

const putUser = (name: string, password: string) =>
  admin.ok("PUT", `/v1/users/${name}`, { password, roles: ["subscriber"] });

async function cookieOf(user: string, password: string) {
  const { headers } = await new Gateway(provider, gateway.name, user, password).call("?sap-client=300");
  return headers
    .getSetCookie()
    .map((cookie) => cookie.split(";")[0])
    .join("; ");
}

beforeAll(async () => {
  admin = provider.as("admin", "admin-password");
  gateway = await Gateway.define(admin, items(3));
  await putUser("bw", "bw-password");
});

test("SAP's axios-extension, which sends its password once, reads catalog, $metadata and rows", async () => {
  const system = createForAbap({ baseURL: provider.url, auth: { username: "bw", password: "bw-password" } });
  const catalog = system.catalog("2");
  const [found] = await catalog.listServices();
  expect(found).toMatchObject({ name: `Z_${gateway.name}_SRV`, serviceVersion: "1" });
  expect(await catalog.getAnnotations({ path: found.path })).toEqual([]);

  const service = system.service(found.path);
  expect(await service.metadata()).toContain(`<EntitySet Name="${gateway.set}"`);
  expect((await service.get(`/${gateway.set}`)).odata()).toMatchObject(items(3));
});

test.runIf(hasConcurrency)(
  "a session holds on another instance, only for OData, and not for other sites' pages",
  async () => {
    const cookie = await cookieOf("bw", "bw-password");
    expect(cookie).toMatch(/^sap-usercontext=sap-client=300; SAP_SESSIONID_ODP_300=/);
    const path = new URL(gateway.root + gateway.set).pathname;
    const status = async (url: string, headers = {}) =>
      (await new Api("", { cookie, ...headers }).call("GET", url)).status;
    const other = await provider.startInstance();
    expect(await status(other.url + path).finally(other.stop)).toBe(200);
    expect(await status(`${provider.url}/v1/datasources`)).toBe(401);
    expect(await status(provider.url + path, { origin: "https://example.com" })).toBe(403);

    const asAdmin = cookie.replace(/(?<=_300=)[^.]+/, Buffer.from("admin").toString("base64url"));
    expect(await status(provider.url + path, { cookie: asAdmin })).toBe(401);
  },
);

test("a session ends with its user's password", async () => {
  await putUser("lake", "first-password");
  const session = new Api(gateway.root, { cookie: await cookieOf("lake", "first-password") });
  expect((await session.call("GET", gateway.set)).status).toBe(200);
  await putUser("lake", "second-password");
  expect((await session.call("GET", gateway.set)).status).toBe(401);
});
