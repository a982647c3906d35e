import { Agent, type IncomingMessage, request } from "node:http";
import { setTimeout } from "node:timers/promises";
import type { Json } from "../support/provider.ts";
import { Violation } from "./checker.ts";
import { type Cluster, password } from "./cluster.ts";

export interface Call {
  method?: string;
  path: string;
  body?: unknown;
  headers?: Record<string, string>;
  user?: string;
  /** Refusals that are worth another try, besides 503. */
  retryOn?: RegExp;
  /** Refusals which show that an earlier attempt got through. */
  doneOn?: RegExp;
}

const mostAttempts = 2000;

/** Calls a random instance, and repeats the call until it has a whole answer. It shares no code with the client. */
export class RetryingClient {
  readonly #cluster: Cluster;
  readonly #agent = new Agent({ keepAlive: true });
  retries = 0;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  async call(call: Call): Promise<Json> {
    for (let attempts = 0; attempts < mostAttempts; attempts++, this.retries++) {
      const answer = await this.#attempt(call).catch(() => undefined);
      if (answer && answer.status < 300) return answer.text === "" ? undefined : JSON.parse(answer.text);
      if (answer && attempts > 0 && call.doneOn?.test(answer.text)) return undefined;
      if (answer && answer.status !== 503 && !call.retryOn?.test(answer.text)) {
        throw new Violation(`${call.method ?? "GET"} ${call.path} gave ${answer.status}: ${answer.text.slice(0, 500)}`);
      }
      await setTimeout(50);
    }
    throw new Violation(`${call.path} did not get through.`);
  }

  cutSockets() {
    for (const socket of Object.values(this.#agent.sockets).flat()) socket?.destroy();
  }

  async #attempt({ method = "GET", path, body, headers, user = "admin" }: Call) {
    const url = this.#cluster.urls[Math.floor(Math.random() * 2)] + path;
    const options = {
      method,
      agent: this.#agent,
      auth: `${user}:${password}`,
      headers: { "content-type": "application/json", ...headers },
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(url, options, resolve).on("error", reject).end(JSON.stringify(body));
    });
    return { status: response.statusCode!, text: (await response.setEncoding("utf8").toArray()).join("") };
  }
}
