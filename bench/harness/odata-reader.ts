import type { OdpQueue } from "./odp-queue.ts";

type Format = "json" | "atom";

const entryStarts = { json: '{"__metadata"', atom: "<entry>" };
const track = { prefer: "odata.track-changes" };

/** A connector that counts the entries of a DataSource's OData service. */
export class ODataReader {
  #http: OdpQueue["http"];
  readonly #set: string;
  #token = "";

  constructor({ http, name }: Pick<OdpQueue, "http" | "name">) {
    this.#http = http;
    this.#set = `/sap/opu/odata/sap/Z_${name}_SRV/EntityOf${name}`;
  }

  /** Goes on with another instance of the same service. */
  on(http: OdpQueue["http"]): this {
    this.#http = http;
    return this;
  }

  async subscribe(): Promise<void> {
    const { d } = await this.#http.json("GET", `${this.#set}?$format=json`, undefined, track);
    this.#token = d.__delta.split("!deltatoken=")[1];
  }

  /** All that was posted since `subscribe`. Gives the number of rows that arrived. */
  async delta({
    format,
    gzip,
    pageSize = 5000,
  }: {
    format: Format;
    gzip?: boolean;
    pageSize?: number;
  }): Promise<number> {
    const headers = { prefer: `odata.maxpagesize=${pageSize}`, ...(gzip && { "accept-encoding": "gzip" }) };
    let rows = 0;
    for (let token: string | undefined = `!deltatoken=${this.#token}`; token; ) {
      const { count, end } = await this.#http.count(
        `${this.#set}?$format=${format}&${token}`,
        entryStarts[format],
        headers,
      );
      rows += count;
      token = /\$skiptoken=\w+/.exec(end)?.[0];
    }
    return rows;
  }

  /** An initial load in one response. */
  async unpaged(format: Format): Promise<number> {
    return (await this.#http.count(`${this.#set}?$format=${format}`, entryStarts[format], track)).count;
  }
}
