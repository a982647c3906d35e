import type { Preview, PreviewRequest } from "../../rest/contract/direct-access.ts";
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
}
