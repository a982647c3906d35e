import type { Page } from "../../rest/contract/common.ts";
import type { DefinitionInput } from "../../rest/contract/datasources.ts";
import type { FileOptions, Upload } from "../../rest/contract/files.ts";
import type { NameQuery } from "../pages.ts";
import type { CallOptions, RawBody } from "../transport.ts";
import { Topic } from "./topic.ts";

export class FileCalls extends Topic {
  list(query: NameQuery = {}, options?: CallOptions): Promise<Page<Upload>> {
    return this.call("GET /v1/files", {}, { ...options, query });
  }

  /** It replaces one of the same name. */
  upload(name: string, body: RawBody, options?: CallOptions): Promise<Upload> {
    const headers = { "content-type": "application/octet-stream" };
    return this.call("PUT /v1/files/:name", { name }, { ...options, body, headers });
  }

  download(name: string, options?: CallOptions): Promise<Response> {
    return this.send("GET /v1/files/:name", { name }, options);
  }

  delete(name: string, options?: CallOptions): Promise<void> {
    return this.call("DELETE /v1/files/:name", { name }, options);
  }

  /** A definition that fits the file. Nothing is stored. */
  propose(name: string, format: FileOptions = {}, options?: CallOptions): Promise<DefinitionInput> {
    return this.call("POST /v1/files/:name/proposal", { name }, { ...options, json: format, repeatable: true });
  }
}
