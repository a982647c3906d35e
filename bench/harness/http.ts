import { Agent, type IncomingMessage, request } from "node:http";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { createGunzip } from "node:zlib";

type Body = Buffer | string | Readable | object;
type Headers = Record<string, string>;

/** The one client for every contender. It is light, since it shares the cores with the servers. */
export class Http {
  readonly #url: string;
  readonly #login: string | undefined;
  readonly #agent = new Agent({ keepAlive: true, timeout: 4000 });

  constructor(url: string, login?: string) {
    this.#url = url;
    this.#login = login;
  }

  /** Fails unless the answer is a success. */
  async send(method: string, path: string, body?: Body, headers: Headers = {}): Promise<IncomingMessage> {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const typed = body === undefined ? headers : { "content-type": "application/json", ...headers };
      const call = request(
        new URL(path, this.#url),
        { method, agent: this.#agent, auth: this.#login, headers: typed },
        resolve,
      );
      call.on("error", reject);
      if (typeof body === "object" && "pipe" in body) body.pipe(call);
      else call.end(typeof body === "object" && !Buffer.isBuffer(body) ? JSON.stringify(body) : body);
    });
    if (response.statusCode! < 300) return response;
    throw new Error(`${method} ${path}: ${response.statusCode} ${(await text(response)).slice(0, 500)}`);
  }

  // biome-ignore lint/suspicious/noExplicitAny: scenarios look into answers freely
  async json(method: string, path: string, body?: Body, headers?: Headers): Promise<any> {
    const response = await this.send(method, path, body, headers);
    let answer = "";
    response.setEncoding("utf8").on("data", (piece) => (answer += piece));
    await new Promise((resolve, reject) => response.on("end", resolve).on("error", reject));
    return answer === "" ? undefined : JSON.parse(answer);
  }

  /** Reads a response to its end, and counts how often a text occurs in it. Also gives its last bytes. */
  async count(
    path: string,
    marker = "\n",
    headers?: Headers,
  ): Promise<{ count: number; end: string; response: IncomingMessage }> {
    const response = await this.send("GET", path, undefined, headers);
    const needle = Buffer.from(marker);
    let [count, end] = [0, Buffer.alloc(0)];
    const body = response.headers["content-encoding"] ? response.pipe(createGunzip({ chunkSize: 65_536 })) : response;
    for await (const piece of body as AsyncIterable<Buffer>) {
      const seam = needle.length - 1;
      if (seam > 0 && Buffer.concat([end.subarray(-seam), piece.subarray(0, seam)]).includes(needle)) count++;
      const sought = seam === 0 ? needle[0]! : needle;
      for (let at = piece.indexOf(sought); at >= 0; at = piece.indexOf(sought, at + 1)) count++;
      end = Buffer.concat([end, piece.subarray(-2048)]).subarray(-2048);
    }
    return { count, end: end.toString(), response };
  }

  close(): void {
    this.#agent.destroy();
  }
}
