import type { Page } from "../../rest/contract/common.ts";
import type { Preview, PreviewRequest, QueryRequest } from "../../rest/contract/direct-access.ts";
import type { Connection } from "../../rest/contract/extractors.ts";
import type { Row } from "../../rest/contract/rows.ts";
import { type CallOptions, route } from "../transport.ts";
import { Topic } from "./topic.ts";

export class ExtractorCalls extends Topic {
  /** Tests an extractor or a file. Nothing is stored. */
  preview(name: string, wanted: PreviewRequest = {}, options?: CallOptions): Promise<Preview> {
    return this.http.call("POST", route`/v1/datasources/${name}/preview`, {
      ...options,
      json: wanted,
      repeatable: true,
    });
  }

  /** Rows or exact totals, without the queue. */
  async query(name: string, wanted: QueryRequest = {}, options?: CallOptions): Promise<Row[]> {
    const call = { ...options, json: wanted, repeatable: true };
    return (await this.http.call<{ rows: Row[] }>("POST", route`/v1/datasources/${name}/query`, call)).rows;
  }

  /** The source databases, and whether each answers. */
  connections(options?: CallOptions): Promise<Page<Connection>> {
    return this.http.call("GET", "/v1/connections", options);
  }
}
