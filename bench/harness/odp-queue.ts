import assert from "node:assert/strict";
import type { Http } from "./http.ts";
import { type BodyFormat, contentTypes, orderBodies, orderFields } from "./orders.ts";

export interface PullOptions {
  format?: BodyFormat;
  packageSize?: number;
  gzip?: boolean;
}

let names = 0;

/** A DataSource of order items on our service, with the calls that a producer and a subscriber make. */
export class OdpQueue {
  readonly http: Http;
  readonly name: string;

  private constructor(http: Http, name = `ORDERS${++names}`) {
    this.http = http;
    this.name = name;
  }

  /** The same queue through another instance. */
  on(http: Http): OdpQueue {
    return new OdpQueue(http, this.name);
  }

  static create(http: Http, options: { keyed?: boolean; width?: number } = {}): Promise<OdpQueue> {
    return OdpQueue.define(http, { deltaProcess: options.keyed ? "ABR" : "NEWD", fields: orderFields(options) });
  }

  /** With other fields than those of order items. */
  static async define(http: Http, definition: object): Promise<OdpQueue> {
    const queue = new OdpQueue(http);
    await http.json("PUT", `/v1/datasources/${queue.name}`, definition);
    return queue;
  }

  /** Gives the number of rows that changed. */
  async post(bodies: Buffer[], format: BodyFormat = "json"): Promise<number> {
    let rows = 0;
    for (const body of bodies) {
      const headers = { "content-type": contentTypes[format] };
      const { created, updated } = await this.http.json("POST", `/v1/datasources/${this.name}/changes`, body, headers);
      rows += created + updated;
    }
    return rows;
  }

  /** Loads rows whose timing does not matter. */
  async fill(rows: number): Promise<void> {
    for (let first = 0; first < rows; first += 50_000) {
      const count = Math.min(50_000, rows - first);
      assert.equal(await this.post(orderBodies(count, { first, perPost: count, format: "csv" }), "csv"), count);
    }
  }

  async subscribe(options: object = {}): Promise<number> {
    const subscription = { datasource: this.name, subscriber: `BW${++names}`, initialData: false, ...options };
    return (await this.http.json("POST", "/v1/subscriptions", subscription)).id;
  }

  /** Opens the next request, reads its packages and confirms it. Gives the number of rows that arrived. */
  async pull(
    subscription: number,
    { format = "ndjson", packageSize = 5000, gzip = false }: PullOptions = {},
  ): Promise<number> {
    let request = await this.http.json("POST", `/v1/subscriptions/${subscription}/requests`, { packageSize });
    while (request.status === "running") request = await this.http.json("GET", `${request.links.self}?wait=60`);
    let rows = 0;
    for (let number = 1; number <= request.packages; number++) {
      const path = `${request.links.self}/packages/${number}?format=${format}`;
      const { count } = await this.http.count(path, "\n", gzip ? { "accept-encoding": "gzip" } : {});
      rows += count - { json: 2, csv: 1, ndjson: 0 }[format];
    }
    await this.http.json("POST", request.links.confirm);
    assert.equal(rows, request.rows);
    return rows;
  }
}
