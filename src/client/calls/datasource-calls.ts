// The calls that define DataSources, one by one or as a replication, and read their rows without the queue.
import type { Page } from "../../server/rest/contract/common.ts";
import type { DataSource, DefinitionInput, ImportQuery } from "../../server/rest/contract/datasources.ts";
import type { Preview, PreviewRequest, QueryRequest } from "../../server/rest/contract/direct-access.ts";
import type { Connection } from "../../server/rest/contract/extractors.ts";
import type { Replication, ReplicationSettings } from "../../server/rest/contract/replications.ts";
import type { Row } from "../../server/rest/contract/rows.ts";
import type { Trace, TraceRequest } from "../../server/rest/contract/trace.ts";
import type { NameQuery, SearchQuery } from "../pages.ts";
import { objectReader, type RowFormat } from "../read-rows.ts";
import { type CallOptions, type RawBody, readJson } from "../transport.ts";
import { Topic } from "./topic.ts";

export interface Defined extends DataSource {
  /** What the call did, such as `created` or `unchanged`. */
  effect: string;
}

/** With `force`, DataSources that have subscriptions may be deleted too. */
type ForceOptions = CallOptions & { force?: boolean | undefined };

export class DataSourceCalls extends Topic {
  list(query: NameQuery & SearchQuery = {}, options?: CallOptions): Promise<Page<DataSource>> {
    return this.call("GET /v1/datasources", {}, { ...options, query });
  }

  get(name: string, options?: CallOptions): Promise<DataSource> {
    return this.call("GET /v1/datasources/:name", { name }, options);
  }

  /**
   * Creates or changes a DataSource. `reset` allows a change that ends its subscriptions. `dryRun` only reports the
   * effect.
   */
  define(
    name: string,
    definition: DefinitionInput,
    { reset, dryRun, ...options }: CallOptions & { reset?: boolean; dryRun?: boolean } = {},
  ): Promise<Defined> {
    const call = { ...options, query: { reset, dryRun }, json: definition };
    return this.exchange("PUT /v1/datasources/:name", { name }, call, async (response) => ({
      ...(await readJson<DataSource>(response)),
      effect: response.headers.get("odp-effect")!,
    }));
  }

  /** Mirrors a set of an OData service, from its $metadata. */
  import(
    metadata: RawBody,
    query: Omit<ImportQuery, "reset"> & { reset?: boolean } = {},
    options?: CallOptions,
  ): Promise<DataSource> {
    const call = {
      ...options,
      query,
      body: metadata,
      headers: { "content-type": "application/xml" },
      repeatable: true,
    };
    return this.call("POST /v1/datasources/import", {}, call);
  }

  /** Deletes a DataSource with its data. `force` also ends its subscriptions. */
  delete(name: string, { force, ...options }: CallOptions & { force?: boolean } = {}): Promise<void> {
    return this.call("DELETE /v1/datasources/:name", { name }, { ...options, query: { force } });
  }

  /**
   * One page of the stored changes that match, with what each subscriber got. A page may be empty although more follow,
   * so go on until `next` is null.
   */
  trace(name: string, wanted: TraceRequest, options?: CallOptions): Promise<Trace> {
    return this.call("POST /v1/datasources/:name/trace", { name }, { ...options, json: wanted, repeatable: true });
  }

  /** The current state, all in memory. */
  rows(name: string, options?: CallOptions): Promise<Row[]> {
    const { format, read } = objectReader<Row>();
    return this.exchange("GET /v1/datasources/:name/rows", { name }, { ...options, query: { format } }, read);
  }

  /** The current state as a response to stream from. */
  streamRows(name: string, { format, ...options }: CallOptions & { format?: RowFormat } = {}): Promise<Response> {
    return this.send("GET /v1/datasources/:name/rows", { name }, { ...options, query: { format } });
  }
}

export class ExtractorCalls extends Topic {
  /** Tests an extractor or a file. Nothing is stored. */
  preview(name: string, wanted: PreviewRequest = {}, options?: CallOptions): Promise<Preview> {
    return this.call("POST /v1/datasources/:name/preview", { name }, { ...options, json: wanted, repeatable: true });
  }

  /** Rows or exact totals, without the queue. */
  async query(name: string, wanted: QueryRequest = {}, options?: CallOptions): Promise<Row[]> {
    const call = { ...options, json: wanted, repeatable: true };
    return (await this.call("POST /v1/datasources/:name/query", { name }, call)).rows;
  }

  /** The source databases, and whether each answers. */
  connections(options?: CallOptions): Promise<Page<Connection>> {
    return this.call("GET /v1/connections", {}, options);
  }
}

export class ReplicationCalls extends Topic {
  list(query: NameQuery = {}, options?: CallOptions): Promise<Page<Replication>> {
    return this.call("GET /v1/replications", {}, { ...options, query });
  }

  /** With `refresh`, the provider first looks for tables that are new, renamed or dropped. */
  get(name: string, { refresh, ...options }: CallOptions & { refresh?: boolean } = {}): Promise<Replication> {
    return this.call("GET /v1/replications/:name", { name }, { ...options, query: { refresh } });
  }

  /** Defines a DataSource for each matching table, now and later. */
  put(name: string, settings: ReplicationSettings, { force, ...options }: ForceOptions = {}): Promise<Replication> {
    return this.call("PUT /v1/replications/:name", { name }, { ...options, query: { force }, json: settings });
  }

  /** Takes its slot, publications and triggers out of the source. */
  pause(name: string, options?: CallOptions): Promise<Replication> {
    return this.call("POST /v1/replications/:name/pause", { name }, { ...options, repeatable: true });
  }

  /** Brings them back, and compares each table. */
  resume(name: string, options?: CallOptions): Promise<Replication> {
    return this.call("POST /v1/replications/:name/resume", { name }, { ...options, repeatable: true });
  }

  /** Deletes a replication with its DataSources, and what they installed in the source. */
  delete(name: string, { force, ...options }: ForceOptions = {}): Promise<void> {
    return this.call("DELETE /v1/replications/:name", { name }, { ...options, query: { force } });
  }
}
