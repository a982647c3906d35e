import { query } from "./bench.ts";
import type { Server } from "./server-process.ts";

let streams = 0;

/** One stream of the outbox peer. */
export class OutboxQueue {
  readonly #server: Server;
  readonly #stream = ++streams;
  readonly #postPath: string;

  /** A keyed stream only takes posts. */
  constructor(server: Server, { keyed = false } = {}) {
    this.#server = server;
    this.#postPath = `${keyed ? "/keyed" : ""}/${this.#stream}`;
  }

  async post(bodies: Buffer[]): Promise<number> {
    let rows = 0;
    for (const body of bodies) rows += (await this.#server.http.json("POST", this.#postPath, body)).created;
    return rows;
  }

  /** As autovacuum would in time. It keeps a poor plan from flattering us. */
  async analyze(): Promise<void> {
    await query(this.#server.databaseUrl, "vacuum analyze");
  }

  /** Reads all that a subscriber has not confirmed, page by page. Gives the number of rows that arrived. */
  async pull(subscriber: string, pageSize = 5000): Promise<number> {
    const { http } = this.#server;
    const path = `/${this.#stream}/${subscriber}`;
    for (let rows = 0; ; ) {
      const { count, response } = await http.count(`${path}?limit=${pageSize}`);
      if (count > 0) await http.json("POST", `${path}?position=${response.headers.position}`);
      rows += count;
      if (count < pageSize) return rows;
    }
  }
}
