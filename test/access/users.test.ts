import { describe, expect, onTestFinished, test } from "vitest";
import { hasConcurrency, queryOnce } from "../support/database.ts";
import { startDatabaseProxy } from "../support/database-proxy.ts";
import { Api, useProvider } from "../support/provider.ts";

const fields = [{ name: "ID", type: "INT4", key: true }];
const patiently = { timeout: 10_000 };
const statusOf = async (api: Api, path = "/v1/me") => (await api.call("GET", path)).status;

describe("with ODP_ADMIN_PASSWORD", () => {
  const provider = useProvider({ adminPassword: "root pass" });
  const admin = () => provider.as("admin", "root pass");
  async function addUser(name: string, roles: string[], datasources?: string[]) {
    await admin().ok("PUT", `/v1/users/${name}`, { password: `${name} pass`, roles, datasources });
    return provider.as(name, `${name} pass`);
  }

  test("every route but health asks for a login", async () => {
    for (const path of ["/v1/datasources", "/v1/me", "/metrics", "/docs", "/openapi.json", "/nowhere"]) {
      const { status, headers, body } = await provider.call("GET", path);
      expect([path, status, body.code]).toEqual([path, 401, "unauthorized"]);
      expect(headers.get("www-authenticate")).toMatch(/^Basic realm=/);
    }
    expect(await statusOf(provider, "/health/live")).toBe(200);
    expect(await statusOf(provider, "/health/ready")).toBe(200);
    expect(await admin().get("/v1/me")).toEqual({ name: "admin", roles: ["admin"], datasources: null, logins: true });
  });

  test("a wrong password and an unknown name get the same answer", async () => {
    const wrong = await provider.as("admin", "guess").call("GET", "/v1/me");
    const unknown = await provider.as("nobody", "guess").call("GET", "/v1/me");

    expect(wrong.status).toBe(401);
    expect(unknown.body).toEqual(wrong.body);
  });

  test.each(["Bearer abc", "Basic", "Basic !!!", `Basic ${btoa("no colon")}`, `Basic ${btoa("a\0b:c")}`])(
    "the header %j is answered with a challenge",
    async (authorization) => {
      expect(await statusOf(new Api(provider.url, { authorization }))).toBe(401);
    },
  );

  test("a password may hold colons and accents, and is neither stored nor shown", async () => {
    const password = "pä:ss wörd";
    const created = await admin().call("PUT", "/v1/users/jürgen", { password, roles: ["producer"] });

    expect(created.status).toBe(201);
    expect(await statusOf(provider.as("jürgen", password.normalize("NFD")))).toBe(200);
    expect(Object.keys(await admin().get("/v1/users/jürgen"))).toEqual(["name", "roles", "datasources", "changedAt"]);
    const [row] = await queryOnce(provider.database.url, "select password_hash from odp.users where name = 'jürgen'");
    expect(row.password_hash).toMatch(/^scrypt\$32768\$8\$1\$[\w+/=]+\$[\w+/=]+$/);
  });

  test("roles and name patterns limit what a user can do", async () => {
    for (const name of ["ZSALES", "ZPAYROLL"]) await admin().define(name, { fields });
    const erp = await addUser("erp", ["producer"], ["zsal*"]);
    const bw = await addUser("bw", ["subscriber"]);
    const post = async (api: Api, name: string) =>
      (await api.call("POST", `/v1/datasources/${name}/changes`, [{ ID: 1 }])).status;

    expect([await post(erp, "ZSALES"), await post(erp, "ZPAYROLL"), await post(bw, "ZSALES")]).toEqual([200, 403, 403]);
    expect((await erp.call("PUT", "/v1/datasources/ZSALES2", { fields })).status).toBe(403);
    expect(await bw.pull(await bw.subscribe("ZSALES"))).toHaveLength(1);
    const others = await admin().subscribe("ZSALES", { subscriber: "OTHER" });
    expect(await statusOf(bw, others.links.self)).toBe(404);
    expect(await statusOf(bw, "/v1/users")).toBe(403);
  });

  test("an admin limited to some DataSources cannot lift the limit, nor stand in for the last admin", async () => {
    const limited = await addUser("limited", ["admin"], ["Z*"]);

    expect((await limited.call("PUT", "/v1/users/limited", { roles: ["admin"] })).status).toBe(403);
    expect((await admin().call("DELETE", "/v1/users/admin")).body.code).toBe("last-admin");
    expect((await admin().call("PUT", "/v1/users/admin", { roles: ["producer"] })).body.code).toBe("last-admin");
  });

  test("a later user of the same name inherits nothing, unless an admin hands it over", async () => {
    await admin().define("ZHEIRS", { fields });
    const post = (user: Api, ID) =>
      user.ok("POST", "/v1/datasources/ZHEIRS/changes", [{ ID }], { "idempotency-key": "k" });
    const first = await addUser("kim", ["producer", "subscriber"]);
    await post(first, 1);
    const subscription = await first.subscribe("ZHEIRS");
    const request = await first.open(subscription);
    await admin().ok("DELETE", "/v1/users/kim");

    const second = await addUser("kim", ["producer", "subscriber"]);
    expect([await statusOf(second, subscription.links.self), await statusOf(second, request.links.rows)]).toEqual([
      404, 404,
    ]);
    expect(await post(second, 2)).toMatchObject({ created: 1 });
    expect(await admin().get(subscription.links.self)).toMatchObject({ owner: "kim (deleted)" });
    await admin().ok("PATCH", subscription.links.self, { owner: "kim" });
    expect(await second.pull(subscription)).toMatchObject([{ ID: 1 }]);
  });

  test("users are listed page by page", async () => {
    const all = (await admin().get("/v1/users")).items;
    const first = await admin().get("/v1/users?limit=1");
    const rest = await admin().get(`/v1/users?cursor=${first.next}`);

    expect([...first.items, ...rest.items]).toEqual(all);
  });

  test.each([
    ["a:b", { password: "x", roles: ["admin"] }],
    ["anonymous", { password: "x", roles: ["admin"] }],
    ["new", { roles: ["admin"] }],
    ["new", { password: "", roles: ["admin"] }],
    ["new", { password: "x", roles: [] }],
    ["new", { password: "x", roles: ["admin"], datasources: [] }],
  ])("the user %s with %j is refused", async (name, body) => {
    expect((await admin().call("PUT", `/v1/users/${name}`, body)).body.code).toBe("invalid-request");
  });

  test.runIf(hasConcurrency)("changes reach another instance, although it remembers logins (not PGlite)", async () => {
    const other = await provider.startInstance();
    onTestFinished(other.stop);
    const there = (password: string) => new Api(other.url).as("roamer", password);
    await addUser("roamer", ["subscriber"]);
    const leaver = new Api(other.url, (await addUser("leaver", ["subscriber"])).headers);
    expect(await statusOf(leaver)).toBe(200);
    expect(await statusOf(there("roamer pass"))).toBe(200);

    await admin().ok("DELETE", "/v1/users/leaver");
    await admin().ok("PUT", "/v1/users/roamer", { password: "second", roles: ["producer"] });
    expect(await statusOf(provider.as("roamer", "roamer pass"))).toBe(401);
    await expect.poll(() => statusOf(there("roamer pass")), patiently).toBe(401);
    expect((await there("second").get("/v1/me")).roles).toEqual(["producer"]);
    expect(await statusOf(leaver)).toBe(401);
  });

  test.runIf(hasConcurrency)(
    "a login that an outage keeps from being checked is not called wrong (not PGlite)",
    async () => {
      const proxy = await startDatabaseProxy(provider.database.url);
      onTestFinished(proxy.close);
      await addUser("mover", ["subscriber"]);
      const other = await provider.startInstance({ databaseUrl: proxy.url, logLevel: "silent" });
      onTestFinished(other.stop);
      const there = new Api(other.url);
      expect(await statusOf(there.as("mover", "mover pass"))).toBe(200);

      proxy.set("down");
      await addUser("newcomer", ["subscriber"]);
      await admin().ok("PUT", "/v1/users/mover", { password: "second", roles: ["subscriber"] });
      // More often than the throttle would allow for a wrong password.
      for (let call = 0; call < 12; call++) expect(await statusOf(there.as("newcomer", "newcomer pass"))).toBe(503);
      expect(await statusOf(there.as("mover", "second"))).toBe(503);
      expect(await statusOf(there.as("mover", "mover pass"))).toBe(503);
      expect(await there.as("admin", "root pass").get("/metrics")).toContain("odp_database_up 0\n");
      expect(await statusOf(there.as("admin", "guess"), "/metrics")).toBe(401);

      proxy.set("up");
      expect(await statusOf(there.as("newcomer", "newcomer pass"))).toBe(200);
      expect(await statusOf(there.as("mover", "mover pass"))).toBe(401);
    },
  );

  test("another ODP_ADMIN_PASSWORD at the next start replaces a lost one", async () => {
    await provider.server.stop();
    await provider.start({ adminPassword: "found again" });

    expect(await statusOf(admin())).toBe(401);
    expect(await statusOf(provider.as("admin", "found again"))).toBe(200);
  });
});

describe("starting with no user", () => {
  const provider = useProvider();
  const put = (api: Api, name: string, roles: string[]) =>
    api.call("PUT", `/v1/users/${name}`, { password: "pass", roles });

  test("everybody on this machine is an admin, and the service refuses to listen elsewhere", async () => {
    expect(await provider.get("/v1/me")).toEqual({
      name: "anonymous",
      roles: ["admin"],
      datasources: null,
      logins: false,
    });
    await expect(provider.startInstance({ host: "0.0.0.0" })).rejects.toThrow(/Set ODP_ADMIN_PASSWORD/);
  });

  test("the first user must be an admin, and turns logins on", async () => {
    expect((await put(provider, "bw", ["subscriber"])).body.detail).toMatch(/first user/);
    expect((await put(provider, "ada", ["admin"])).status).toBe(201);
    expect(await statusOf(provider)).toBe(401);
  });

  test("two admins who delete each other at once leave one", async () => {
    const [ada, bob] = [provider.as("ada", "pass"), provider.as("bob", "pass")];
    await put(ada, "bob", ["admin"]);
    await bob.get("/v1/me");
    await Promise.all([ada.call("DELETE", "/v1/users/bob"), bob.call("DELETE", "/v1/users/ada")]);

    expect(await queryOnce(provider.database.url, "select from odp.users")).toHaveLength(1);
  });

  test("the service stays closed if its users vanish from the database", async () => {
    const [{ name }] = await queryOnce(provider.database.url, "delete from odp.users returning name");

    await expect.poll(() => statusOf(provider.as(name, "pass")), patiently).toBe(401);
    expect(await statusOf(provider)).toBe(401);
  });
});
