import PgBoss from "pg-boss";
import type { Bench } from "./bench.ts";
import type { Row } from "./orders.ts";

export async function startBoss(bench: Bench): Promise<PgBoss> {
  const boss = await new PgBoss({
    connectionString: await bench.database(),
    supervise: false,
    schedule: false,
  }).start();
  bench.onClose(() => boss.stop({ graceful: false }));
  return boss;
}

let queues = 0;

/** A pg-boss queue, used in batches. A job goes to one consumer only, so each read needs a queue of its own. */
export class BossQueue {
  readonly #boss: PgBoss;
  readonly #name = `orders${++queues}`;

  constructor(boss: PgBoss) {
    this.#boss = boss;
  }

  async post(posts: Row[][]): Promise<number> {
    await this.#boss.createQueue(this.#name);
    for (const rows of posts) await this.#boss.insert(rows.map((data) => ({ name: this.#name, data })));
    return this.#boss.getQueueSize(this.#name);
  }

  async pull(batchSize = 5000): Promise<number> {
    for (let rows = 0; ; ) {
      const jobs = await this.#boss.fetch(this.#name, { batchSize, priority: false });
      if (jobs.length === 0) return rows;
      await this.#boss.complete(
        this.#name,
        jobs.map(({ id }) => id),
      );
      rows += jobs.length;
    }
  }
}
