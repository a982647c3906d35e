import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Redis } from "ioredis";
import type { Bench } from "./bench.ts";

/** Redis that flushes every write before it answers, as Postgres does. */
export async function startRedis(bench: Bench): Promise<Redis> {
  const folder = await mkdtemp(join(tmpdir(), "odp-redis-"));
  const path = join(folder, "socket");
  const settings = { port: "0", unixsocket: path, dir: folder, appendonly: "yes", appendfsync: "always", save: "" };
  const server = spawn(
    "redis-server",
    Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]),
  );
  await once(server, "spawn").catch(() => Promise.reject(new Error("This scenario needs redis-server on the PATH.")));
  for await (const line of createInterface(server.stdout)) if (/ready to accept/i.test(line)) break;
  server.stdout.resume();
  const redis = new Redis({ path });
  bench.onClose(async () => {
    redis.disconnect();
    server.kill("SIGKILL");
    await once(server, "exit");
    await rm(folder, { recursive: true });
  });
  return redis;
}

let streams = 0;

/** A Redis Stream through its usual client: a transaction for each post, and a consumer group for each subscriber. */
export class RedisQueue {
  readonly #redis: Redis;
  readonly #stream = `orders${++streams}`;

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  /** Each row is a JSON text. */
  async post(posts: string[][]): Promise<number> {
    let added = 0;
    for (const rows of posts) {
      const transaction = this.#redis.multi();
      for (const row of rows) transaction.xadd(this.#stream, "*", "row", row);
      added += (await transaction.exec())!.filter(([error]) => !error).length;
    }
    return added;
  }

  async pull(group: string, pageSize = 5000): Promise<number> {
    await this.#redis.xgroup("CREATE", this.#stream, group, "0");
    for (let rows = 0; ; ) {
      const read = await this.#redis.xreadgroup("GROUP", group, "one", "COUNT", pageSize, "STREAMS", this.#stream, ">");
      if (!read) return rows;
      const [[, entries]] = read as [[string, [string, string[]][]]];
      rows += await this.#redis.xack(this.#stream, group, ...entries.map(([id]) => id));
    }
  }
}
