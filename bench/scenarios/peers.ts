import assert from "node:assert/strict";
import { type Bench, rate } from "../harness/bench.ts";
import { BossQueue, startBoss } from "../harness/boss-queue.ts";
import { copyTable } from "../harness/copy-table.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { type BodyFormat, orderBodies, type Row } from "../harness/orders.ts";
import { RedisQueue, startRedis } from "../harness/redis-queue.ts";

const unit = "thousand rows a second";

/** Appends and reads beside Redis Streams and pg-boss, which take rows unchecked, and beside psql as the ceiling. */
export default async function peers(bench: Bench): Promise<void> {
  const rows = bench.size(100_000);
  const { http } = await bench.service();
  const [redis, boss, table] = [await startRedis(bench), await startBoss(bench), await copyTable(bench, rows)];
  const bodies = { json: orderBodies(rows), csv: orderBodies(rows, { format: "csv" }) };
  const timed = (work: () => Promise<number>): Promise<number> =>
    rate(rows, async () => assert.equal(await work(), rows));
  // Made anew for each round, since a large heap in the client would slow every contender.
  const objects = (): Row[][] => bodies.json.map((body) => JSON.parse(String(body)));
  const texts = (): string[][] => objects().map((post) => post.map((row) => JSON.stringify(row)));

  const append = (format: Exclude<BodyFormat, "ndjson">) => async () => {
    const queue = await OdpQueue.create(http);
    return timed(() => queue.post(bodies[format], format));
  };
  const written = await bench.compare("Append", unit, {
    "psql COPY": () => table.empty().then(() => timed(table.load)),
    Redis: () => {
      const posts = texts();
      // Emptied at once, or rewriting its growing log would run beside the others' rounds.
      return timed(() => new RedisQueue(redis).post(posts)).finally(() => redis.flushall());
    },
    "pg-boss": () => {
      const posts = objects();
      return timed(() => new BossQueue(boss).post(posts)).finally(() => boss.clearStorage());
    },
    JSON: append("json"),
    CSV: append("csv"),
  });
  const bestWrite = Math.max(written.Redis, written["pg-boss"]);
  bench.target("CSV / best peer", written.CSV / bestWrite, { atLeast: 2 });
  bench.target("JSON / best peer", written.JSON / bestWrite, { atLeast: 2 });

  const [ours, streamed] = [await OdpQueue.create(http), new RedisQueue(redis)];
  const subscriptions: number[] = [];
  while (subscriptions.length < 20) subscriptions.push(await ours.subscribe());
  await Promise.all([ours.post(bodies.json), streamed.post(texts())]);
  const delivered = await bench.compare("Delta read, with open and confirm", unit, {
    "psql COPY": () => timed(table.read),
    Redis: (round) => timed(() => streamed.pull(`BW${round}`)),
    "pg-boss": async () => {
      const jobs = new BossQueue(boss);
      await jobs.post(objects());
      return timed(() => jobs.pull()).finally(() => boss.clearStorage());
    },
    NDJSON: () => timed(() => ours.pull(subscriptions.pop()!)),
  });
  bench.target("NDJSON / best peer", delivered.NDJSON / Math.max(delivered.Redis, delivered["pg-boss"]), {
    atLeast: 2,
  });
}
