import type { FastifyRequest } from "fastify";
import { hasRole, mayReach, maySee, mayUse, requireUse } from "../access/principal.ts";
import { noSuchDataSource } from "../catalog/catalog.ts";
import type { NamePatterns } from "../catalog/name-patterns.ts";
import type { DataSource } from "../model/datasource.ts";
import { type Page, type PageQuery, toPage } from "../model/page.ts";
import { matchesName } from "../model/pattern.ts";
import { fitsSearch } from "../model/search.ts";
import type { Provider } from "../provider/provider.ts";
import { getRequest, noSuchRequest, type Request } from "../queue/requests/request-table.ts";
import { getSubscription, noSuchSubscription, type Subscription } from "../queue/subscriptions.ts";

/** Finds what a call names. What the caller may not reach looks as if it were not there. */
export class Reach {
  readonly #provider: Provider;

  constructor(provider: Provider) {
    this.#provider = provider;
  }

  async datasource({ principal, lab }: FastifyRequest, name: string): Promise<DataSource> {
    requireUse(principal, name);
    const source = await this.#provider.queues.catalog.get(name);
    if (!maySee(principal, source)) throw noSuchDataSource(name);
    lab?.note({ datasource: source.name });
    return source;
  }

  async datasources(
    { principal }: FastifyRequest,
    query: PageQuery & { pattern?: string | undefined; search?: string | undefined },
  ): Promise<Page<DataSource>> {
    const { pattern = "*", cursor = "", search, limit } = query;
    const wanted = (name: string): boolean => name > cursor && matchesName(pattern, name) && mayUse(principal, name);
    const found = await this.#provider.queues.catalog.list(
      wanted,
      hasRole(principal, "producer") && !search ? limit + 1 : undefined,
    );
    const fits = ({ name, definition: { description, source, semantics, deltaProcess } }: DataSource): boolean =>
      fitsSearch(search, [name, description, source.kind, semantics, deltaProcess]);
    return toPage(
      found.filter((source) => maySee(principal, source) && fits(source)),
      limit,
      ({ name }) => name,
    );
  }

  async subscription({ principal, lab }: FastifyRequest, id: string): Promise<Subscription> {
    const subscription = await getSubscription(this.#provider.queues.db.sql, parseId(id, noSuchSubscription));
    if (!mayReach(principal, subscription)) throw noSuchSubscription(id);
    lab?.note({ datasource: subscription.datasource.name });
    return subscription;
  }

  async request({ principal, lab }: FastifyRequest, id: string): Promise<Request> {
    const request = await getRequest(this.#provider.queues.db.sql, parseId(id, noSuchRequest));
    if (!mayReach(principal, request)) throw noSuchRequest(id);
    lab?.note({ datasource: request.datasource.name, request: request.id });
    return request;
  }

  /** Narrows a list of subscriptions or requests to those within reach, and to one DataSource if it is named. */
  async scope(
    { principal }: FastifyRequest,
    name: string | undefined,
  ): Promise<{ datasourceIds?: number[]; owner?: string }> {
    const { catalog } = this.#provider.queues;
    const owner = hasRole(principal, "admin") ? undefined : principal.name;
    if (name === undefined && !principal.datasources) return { owner };
    const sources = name === undefined ? await catalog.list() : [await catalog.find(name)];
    return {
      owner,
      datasourceIds: sources.flatMap((source) => (source && mayUse(principal, source.name) ? [source.id] : [])),
    };
  }
}

/** Narrows a list to the DataSources that the caller may use, and to a pattern if one is given. */
export function namePatterns({ principal }: FastifyRequest, pattern?: string): NamePatterns {
  return [principal.datasources, pattern === undefined ? null : [pattern]].filter((patterns) => patterns !== null);
}

/** Anything that is not a number names nothing. */
export function parseId(text: string | number, missing: (id: string) => Error): number {
  if (!/^[1-9]\d{0,14}$/.test(String(text))) throw missing(String(text).slice(0, 100));
  return Number(text);
}
