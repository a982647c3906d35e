import type { Transport } from "../transport.ts";

/** A group of calls, such as `client.queues`. */
export abstract class Topic {
  protected readonly http: Transport;

  constructor(http: Transport) {
    this.http = http;
  }
}
