import { readFile } from "node:fs/promises";
import { describe, expect, test } from "vitest";
import { Api, freshName, type Json, useProvider } from "../support/provider.ts";
import { rawCall } from "../support/raw-call.ts";
import { runWalkThrough } from "../support/walk-through.ts";
import { everyType, Gateway, itemFields, items, tracked } from "./gateway.ts";
import { all, linkOf, parseXml, propertiesOf } from "./xml.ts";

const provider = useProvider();
const catalog = "/sap/opu/odata/IWFND/CATALOGSERVICE;v=2/";

test("$metadata describes the set, its delta links and its functions", async () => {
  const gateway = await Gateway.define(provider, [], { fields: everyType });
  const { set } = gateway;
  const [service, association] = [`Z_${gateway.name}_SRV`, `entityOf${gateway.name}`];
  const edmx = parseXml((await gateway.call("$metadata", { accept: "application/json" })).body);
  const attributes = (name: string) => all(edmx, name).map((node) => node.attributes);
  const properties = Object.fromEntries(attributes("Property").map((property) => [property.Name, property]));

  expect(all(edmx, "Schema")).toMatchObject([
    { namespace: "http://schemas.microsoft.com/ado/2008/09/edm", attributes: { Namespace: service } },
  ]);
  expect(attributes("EntityContainer")).toMatchObject([
    { Name: `${service}_Entities`, "m:IsDefaultEntityContainer": "true" },
  ]);
  expect(attributes("EntitySet")).toMatchObject([
    {
      Name: set,
      EntityType: `${service}.${set}`,
      "sap:change-tracking": "true",
      "sap:maxpagesize": "2000000000",
      "sap:deletable": "false",
    },
    { Name: `DeltaLinksOf${set}` },
  ]);
  expect(properties).toMatchObject({
    ID: {
      Type: "Edm.String",
      MaxLength: "10",
      Nullable: "false",
      "sap:label": "Document",
      "sap:aggregation-role": "dimension",
    },
    AMOUNT: {
      Precision: "15",
      Scale: "2",
      "sap:unit": "WAERS",
      "sap:filterable": "false",
      "sap:aggregation-role": "measure",
    },
    WAERS: { "sap:semantics": "currency-code" },
    MEINS: { "sap:semantics": "unit-of-measure" },
    SHORT: { Type: "Edm.Decimal", Precision: "15", Scale: "0" },
    LONG: { Type: "Edm.Decimal", Precision: "21", Scale: "7" },
    GUID: { Type: "Edm.String", MaxLength: "8" },
    CreatedAt: { Type: "Edm.DateTime", Precision: "0" },
  });
  expect(
    all(all(edmx, "EntityType")[0]!, "Property")
      .slice(-2)
      .map((node) => node.attributes),
  ).toMatchObject([
    { Name: "ODQ_CHANGEMODE", MaxLength: "1", "sap:semantics": "change-mode", "sap:filterable": "false" },
    {
      Name: "ODQ_ENTITYCNTR",
      Precision: "37",
      Scale: "0",
      "sap:semantics": "entity-counter",
      "sap:filterable": "false",
    },
  ]);
  expect(attributes("NavigationProperty")).toEqual([
    {
      Name: "ChangesAfter",
      Relationship: `${service}.${association}`,
      FromRole: `FromRole_${association}`,
      ToRole: `ToRole_${association}`,
    },
  ]);
  expect(attributes("AssociationSet")).toMatchObject([{ Name: `${association}_AssocSet` }]);
  expect(attributes("FunctionImport")).toMatchObject([
    { Name: `SubscribedTo${set}`, ReturnType: `${service}.ChangeTrackingDetails`, "m:HttpMethod": "GET" },
    { Name: `TerminateDeltasFor${set}`, ReturnType: `${service}.SubscriptionTerminationDetails` },
  ]);
});

describe("addresses", () => {
  const define = (name: string, more: object = {}) =>
    provider.call("PUT", `/v1/datasources/${encodeURIComponent(name)}`, { fields: itemFields, ...more });

  test("several DataSources share a service, and never a set", async () => {
    const [first, second] = [freshName(), freshName()];
    await define(first, { odata: { service: "ZSHARED_SRV", entitySet: "FactsOfA" } });
    const taken = await define(second, { odata: { service: "zshared_srv", entitySet: "FactsOfA" } });
    expect([taken.status, taken.body.detail]).toEqual([409, expect.stringContaining(first)]);
    await define(second, { odata: { service: "ZSHARED_SRV", entitySet: "AttrOfB" } });
    const gateway = new Gateway(provider, first);
    const root = "/sap/opu/odata/sap/ZSHARED_SRV";
    const sets = ["FactsOfA", "AttrOfB", "DeltaLinksOfFactsOfA", "DeltaLinksOfAttrOfB"];
    expect(await gateway.json(root)).toEqual({ EntitySets: sets });
    expect(
      all(parseXml((await gateway.call(`${root}/`)).body), "collection").map((node) => node.attributes.href),
    ).toEqual(sets);
    expect((await gateway.refusal(`${root}/factsofa`)).status).toBe(404);
  });

  test("slashes become underscores, unless that takes another DataSource's address", async () => {
    await define("/BIC/ZA", { fields: [{ name: "0CALDAY", type: "DATS" }] });
    await provider.post("%2FBIC%2FZA", [{ "0CALDAY": null }]);
    const gateway = new Gateway(provider, "_BIC_ZA");
    expect(propertiesOf(parseXml((await gateway.call(gateway.set)).body))).toHaveProperty("_0CALDAY", null);
    expect((await define("_BIC_ZA")).body.code).toBe("name-taken");
  });

  test.each([
    [{ odata: { entitySet: "DeltaLinksOfX" } }, "cannot start with"],
    [{ odata: { key: ["NAME"] } }, "lacks ID"],
    [{ odata: { key: ["ID", "NOPE"] } }, "names NOPE"],
    [{ odata: { properties: { NAME: "ID" } } }, "would both be"],
  ])("%j is refused", async (definition, cause) => {
    expect((await define(freshName(), definition)).body.detail).toContain(cause);
  });

  test("a service that is unknown or not released answers 403, in either format", async () => {
    const gateway = await Gateway.define(provider, [], { released: false });
    expect((await gateway.call("?$format=json")).body).toEqual({
      error: {
        code: "/IWFND/MED/170",
        message: { lang: "en", value: expect.stringContaining(`Z_${gateway.name}_SRV`) },
        innererror: {
          transactionid: expect.any(String),
          timestamp: expect.stringMatching(/^\d{14}\.\d{7}$/),
          errordetails: [],
        },
      },
    });
    const { status, body } = await new Gateway(provider, "NOPE").call("$metadata");
    expect([status, all(parseXml(body), "code")[0]!.text]).toEqual([403, "/IWFND/MED/170"]);
    expect(JSON.stringify(await gateway.json(`${catalog}ServiceCollection`))).not.toContain(`Z_${gateway.name}_SRV`);
  });
});

test("the catalog lists services and their sets, and describes itself", async () => {
  const gateway = await Gateway.define(provider, [], { description: "<Items>" });
  const [name, ServiceUrl] = [`Z_${gateway.name}_SRV`, gateway.root.slice(0, -1)];
  const technical = { TechnicalServiceName: name, TechnicalServiceVersion: 1 };
  const query = `${catalog}ServiceCollection?$filter=TechnicalServiceName eq '${name}'&$expand=EntitySets`;
  const { results } = await gateway.json(query);
  expect(results).toMatchObject([
    {
      ID: `${name}_0001`,
      Description: "<Items>",
      Title: name,
      ServiceUrl,
      MetadataUrl: `${ServiceUrl}/$metadata`,
      ...technical,
    },
  ]);
  const sets = results[0].EntitySets.results;
  expect(sets[0]).toMatchObject({
    ID: gateway.set.toUpperCase(),
    Description: gateway.set,
    SrvIdentifier: `${name}_0001`,
    ...technical,
    TechnicalServiceVersion: "1",
  });
  expect((await gateway.json(`${results[0].__metadata.uri}/EntitySets`)).results).toEqual(sets);
  expect(await gateway.json(sets[0].__metadata.uri)).toEqual(sets[0]);
  expect(
    all(parseXml((await gateway.call(query)).body), "entry").map((entry) => propertiesOf(entry).Description),
  ).toEqual(["<Items>", ...sets.map((set: Json) => set.Description)]);
  expect((await gateway.json(catalog)).EntitySets).toContain("ServiceCollection");
  expect(all(parseXml((await gateway.call(`${catalog}$metadata`)).body), "EntitySet")).toHaveLength(3);
});

describe("transport", () => {
  test("Atom has Gateway's elements, with a relative link as the feed's last child", async () => {
    const gateway = await Gateway.define(provider, items(2));
    const feed = parseXml((await gateway.call(`${gateway.set}?$inlinecount=allpages`, tracked(1))).body);
    const names = ({ children }: Json) => children.map((child: Json) => child.name).join(" ");
    expect([feed.attributes["xml:base"], names(feed)]).toEqual([
      gateway.root,
      "id title updated author link count entry link",
    ]);
    expect(names(all(feed, "entry")[0])).toBe("id title updated category link content");
    const last = parseXml((await gateway.call(linkOf(feed, "next")!)).body).children.at(-1)!;
    expect(last.attributes).toEqual({
      rel: "delta",
      href: expect.stringMatching(/^EntityOf\w+\?.*!deltatoken='\w+'$/),
    });
    const links = all(parseXml((await gateway.call(`DeltaLinksOf${gateway.set}`)).body), "link");
    expect(links.at(-1)!.attributes.href).toMatch(/^DeltaLinksOf\w+\('\w+'\)\/ChangesAfter$/);
    expect(propertiesOf(parseXml((await gateway.call(`${gateway.set}(2)`)).body)).NAME).toBe("item 2");
  });

  test("$format beats Accept, and Atom is the default", async () => {
    const gateway = await Gateway.define(provider);
    const typeFor = async (accept: string, query = "") =>
      (await gateway.call(gateway.set + query, { accept })).headers.get("content-type");
    for (const accept of [
      "*/*",
      "application/xml",
      "text/html",
      "application/json;q=0.5, application/atom+xml;type=feed",
    ]) {
      expect(await typeFor(accept)).toMatch(/^application\/atom\+xml/);
    }
    for (const accept of ["application/json", "application/json;odata=verbose", "application/json, text/plain, */*"]) {
      expect(await typeFor(accept)).toMatch(/^application\/json/);
    }
    expect(await typeFor("application/xml", "?$format=json")).toMatch(/json/);
    expect(await typeFor("application/json", "?$format=xml")).toMatch(/atom/);
  });

  test("feeds carry Gateway's headers, and are gzipped on request", async () => {
    const gateway = await Gateway.define(provider, items(1));
    expect(Object.fromEntries((await gateway.call(gateway.set, { "accept-encoding": "gzip" })).headers)).toMatchObject({
      dataserviceversion: "2.0",
      "cache-control": "no-store, no-cache",
      "content-encoding": "gzip",
    });
  });

  test("a call without credentials is challenged, in Gateway's error format", async () => {
    const { status, headers, body } = await provider.call("GET", `${catalog}?$format=json`);
    expect([status, headers.get("www-authenticate"), body.error.message.lang]).toEqual([
      401,
      expect.stringMatching(/^Basic /),
      "en",
    ]);
  });

  test("GET and HEAD fetch a CSRF token, and no other method reads or writes", async () => {
    const gateway = await Gateway.define(provider, items(1));
    for (const method of ["GET", "HEAD"]) {
      const { status, headers } = await gateway.call("", { "x-csrf-token": "Fetch" }, method);
      expect([status, headers.get("x-csrf-token")]).toEqual([200, expect.stringMatching(/^[\w-]{22}==$/)]);
    }
    for (const method of ["HEAD", "POST", "DELETE"])
      expect((await gateway.call(gateway.set, tracked(), method)).status).toBe(405);
    expect(await gateway.requests()).toEqual([]);
  });

  test("links repeat the caller's scheme, host and path, or else the public URL", async () => {
    const gateway = await Gateway.define(provider, items(2));
    const path = `/sap/opu/odata/SAP/Z_${gateway.name}_SRV/${gateway.set}`;
    const secure = await provider.startInstance({ tlsSelfSigned: true });
    const proxied = await provider.startInstance({ publicUrl: "https://sap.example.com/gateway/" });
    try {
      const options = {
        auth: "reader:any",
        ca: await readFile(secure.certificate!),
        headers: { ...tracked(1), host: "localhost:44300" },
      };
      for (const [{ url }, base] of [
        [secure, "https://localhost:44300"],
        [proxied, "https://sap.example.com/gateway"],
      ] as const) {
        const { d } = JSON.parse((await rawCall(`${url}${path}?$format=json&sap-client=100`, options)).text);
        expect([d.results[0].__metadata.uri, d.__next.split("&$")[0]]).toEqual([
          `${base}${path}(1)`,
          `${base}${path}?sap-client=100`,
        ]);
      }
    } finally {
      await Promise.all([secure.stop(), proxied.stop()]);
    }
  });
});

describe("with users", () => {
  const guarded = useProvider({ adminPassword: "admin-password" });

  test("a subscriber sees only the services of its DataSources, and a producer none", async () => {
    const admin = new Api(guarded.url).as("admin", "admin-password");
    const [open, closed] = [await Gateway.define(admin), await Gateway.define(admin)];
    const password = "user-password";
    await admin.ok("PUT", "/v1/users/bw", { password, roles: ["subscriber"], datasources: [open.name] });
    await admin.ok("PUT", "/v1/users/erp", { password, roles: ["producer"] });
    const bw = new Gateway(admin, open.name, "bw", password);
    expect((await bw.json(`${catalog}ServiceCollection`)).results).toMatchObject([{ Title: `Z_${open.name}_SRV` }]);
    expect((await bw.init()).delta).toBeDefined();
    expect((await bw.refusal(closed.root)).code).toBe("/IWFND/MED/170");
    expect((await new Gateway(admin, open.name, "erp", password).refusal(open.set)).status).toBe(403);
    expect((await new Gateway(admin, open.name, "bw", "wrong").refusal(open.set)).status).toBe(401);
  });
});

test("the walk-through in the docs prints what it shows", async () => {
  await runWalkThrough({ page: "docs/reference/odata.md", heading: "A load and a delta", url: provider.url });
});
