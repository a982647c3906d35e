import type { Transport } from "../transport.ts";

/** In seconds. Node's fetch gives up on an answer after 300, and a call may take some time beyond its wait. */
export const longestWait = 240;

/** A group of calls, such as `client.queues`. */
export abstract class Topic {
  protected readonly http: Transport;

  constructor(http: Transport) {
    this.http = http;
  }
}
