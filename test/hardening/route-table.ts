import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { FastifyInstance, RouteOptions } from "fastify";
import { afterAll, beforeAll } from "vitest";
import { z } from "zod";
import { type Api, type Json, TestProvider } from "../support/provider.ts";
import { sample } from "./schema-values.ts";

export interface Route {
  method: string;
  url: string;
  needs: string | undefined;
  /** JSON schemas. */
  query: Json;
  body: Json;
  rawTypes: string[];
}

export interface Call {
  method: string;
  path: string;
  body?: unknown;
  headers?: Record<string, string>;
}

export const password = "route-table";
export const entitySet = "/sap/opu/odata/SAP/Z_ZOWN_SRV/EntityOfZOWN";
const fields = [
  { name: "ID", type: "CHAR", length: 10, key: true },
  { name: "DAY", type: "DATS" },
  { name: "TEXT", type: "STRING" },
  { name: "AMOUNT", type: "CURR", length: 15, decimals: 2 },
];

/** A provider with every route that there is, as Fastify registered them, and something for each to work on. */
export class RouteTable {
  readonly provider = new TestProvider();
  routes: Route[] = [];
  admin!: Api;
  /** The subscriber whom the subscription and the request belong to. */
  owner!: Api;
  subscription: Json;
  request: Json;

  async start() {
    const registered: RouteOptions[] = [];
    const watch = (message: unknown) =>
      (message as { fastify: FastifyInstance }).fastify.addHook("onRoute", (route) => void registered.push(route));
    subscribe("fastify.initialization", watch);
    await this.provider.start({ lab: true, adminPassword: password });
    unsubscribe("fastify.initialization", watch);
    this.routes = registered.flatMap(({ method, url, config, schema }) =>
      [method].flat().map((method) => ({
        method,
        url,
        needs: config?.needs,
        query: jsonSchemaOf(schema?.querystring),
        body: jsonSchemaOf(schema?.body),
        rawTypes: Object.keys(config?.rawBody ?? {}),
      })),
    );
    await this.#furnish();
  }

  async addUser(name: string, roles: string[], datasources?: string[]) {
    await this.admin.ok("PUT", `/v1/users/${name}`, { password, roles, datasources });
    return this.provider.as(name, password);
  }

  /** A call that the route would accept from an admin, as far as its schema tells. */
  callOf(route: Route, params: Record<string, string> = {}): Call {
    const { method, url, query, body, rawTypes } = route;
    const address = url.replace(/:(\w+)|\*/g, (_, name = "*") => params[name] ?? this.#param(route, name));
    const path = query?.required ? `${address}?${new URLSearchParams(sample(query))}` : address;
    if (rawTypes.length === 0) return { method, path, body: body && sample(body) };
    const rows = url === "/v1/changes" ? '{"ZOWN":[{"ID":"B"}]}' : '[{"ID":"B"}]';
    return { method, path, body: rows, headers: { "content-type": rawTypes[0]! } };
  }

  #param({ method, url }: Route, name: string): string {
    const [, , collection, , below = ""] = url.split("/");
    if (name === "*") return url === "/sap/opu/odata/*" ? entitySet.slice(url.length - 1) : "x";
    if (name === "id")
      return String({ subscriptions: this.subscription.id, requests: this.request.id }[collection!] ?? 1);
    if (name !== "name") return "1";
    if (/^(collective|waiting|setup)/.test(below)) return "ZOWN_QUEUED";
    if (collection === "datasources" && below === "" && method !== "GET") return "ZOWN_SPARE";
    return { users: "spare", files: "spare.csv", content: "0FC_PAY", "interval-variants": "V" }[collection!] ?? "ZOWN";
  }

  async #furnish() {
    const admin = this.provider.as("admin", password);
    this.admin = admin;
    this.owner = await this.addUser("owner", ["subscriber"]);
    await admin.define("ZOWN", { fields });
    await admin.define("ZOWN_SPARE", { fields });
    await admin.define("ZOWN_QUEUED", { fields, source: { kind: "push", update: "queued", initFrom: "setup" } });
    await admin.subscribe("ZOWN_QUEUED", { initialData: false });
    await admin.ok("PUT", "/v1/interval-variants/V", { intervals: 2 });
    await admin.ok("PUT", "/v1/files/spare.csv", "ID,TEXT\nA,a\n", { "content-type": "application/octet-stream" });
    const run = { dateId: "2027-01-04", identification: "R", datasource: "ZOWN_QUEUED", variant: "V" };
    await admin.ok("POST", "/v1/mass-runs", { ...run, startAt: "2999-01-01T00:00:00Z" });
    this.subscription = await this.owner.subscribe("ZOWN", { subscriber: "CONFIDENTIAL", initialData: false });
    for (const name of ["ZOWN", "ZOWN_QUEUED"]) await admin.post(name, [{ ID: "A", TEXT: "classified" }]);
    this.request = await this.owner.open(this.subscription);
  }
}

export function useRouteTable() {
  const table = new RouteTable();
  beforeAll(() => table.start());
  afterAll(() => table.provider.stop());
  return table;
}

/** Gives the answer as text, since a HEAD or a broken one has no JSON. */
export async function send(api: Api, { method, path, body, headers }: Call) {
  const raw = body === undefined || typeof body === "string" || body instanceof Uint8Array;
  const response = await fetch(api.url + path, {
    method,
    headers: { ...(body !== undefined && { "content-type": "application/json" }), ...api.headers, ...headers },
    body: raw ? body : JSON.stringify(body),
    redirect: "manual",
    signal: AbortSignal.timeout(45_000),
  });
  return { status: response.status, text: await response.text() };
}

export const nameOf = ({ method, url }: Route) => `${method} ${url}`;

function jsonSchemaOf(schema: unknown) {
  if (!(schema instanceof z.ZodType)) return undefined;
  const { $defs, ...root } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  const inline = (node: Json): Json => {
    if (typeof node !== "object" || node === null) return node;
    if (Array.isArray(node)) return node.map(inline);
    if (node.$ref) return inline($defs![node.$ref.split("/").at(-1)]);
    return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, inline(value)]));
  };
  return inline(root);
}
