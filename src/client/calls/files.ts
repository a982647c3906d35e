import type { Page } from "../../rest/contract/common.ts";
import type { DefinitionInput } from "../../rest/contract/datasources.ts";
import type { FileOptions, Upload } from "../../rest/contract/files.ts";
import type { NameQuery } from "../pages.ts";
import { type CallOptions, type RawBody, route } from "../transport.ts";
import { Topic } from "./topic.ts";

export class FileCalls extends Topic {
  list(query: NameQuery = {}, options?: CallOptions): Promise<Page<Upload>> {
    return this.http.call("GET", "/v1/files", { ...options, query });
  }

  /** It replaces one of the same name. */
  upload(name: string, body: RawBody, options?: CallOptions): Promise<Upload> {
    const headers = { "content-type": "application/octet-stream" };
    return this.http.call("PUT", route`/v1/files/${name}`, { ...options, body, headers });
  }

  download(name: string, options?: CallOptions): Promise<Response> {
    return this.http.send("GET", route`/v1/files/${name}`, options);
  }

  delete(name: string, options?: CallOptions): Promise<void> {
    return this.http.call("DELETE", route`/v1/files/${name}`, options);
  }

  /** A definition that fits the file. Nothing is stored. */
  propose(name: string, format: FileOptions = {}, options?: CallOptions): Promise<DefinitionInput> {
    return this.http.call("POST", route`/v1/files/${name}/proposal`, { ...options, json: format, repeatable: true });
  }
}
