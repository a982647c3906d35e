import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

export const probeTable = "create table probes (id int primary key)";

/**
 * Commits a row to the source's `probes` 20 times a second while the work runs, and gives the milliseconds
 * until each could be read in the target. Looking every 10 ms adds up to that much.
 */
export async function commitLatencies(sourceUrl: string, targetUrl: string, work: Promise<unknown>): Promise<number[]> {
  const [source, target] = [new pg.Client(sourceUrl), new pg.Client(targetUrl)];
  await Promise.all([source.connect(), target.connect()]);
  const newest = async (client: pg.Client): Promise<number> =>
    (await client.query("select coalesce(max(id), 0) as id from probes")).rows[0].id;
  const first = await newest(source);
  const [committedAt, latencies]: [number[], number[]] = [[], []];
  let [working, writing] = [true, true];

  async function write(): Promise<void> {
    for (; working; await sleep(50)) {
      await source.query("insert into probes values ($1)", [first + committedAt.length + 1]);
      committedAt.push(performance.now());
    }
    writing = false;
  }
  async function watch(): Promise<void> {
    for (; writing || latencies.length < committedAt.length; await sleep(10)) {
      const arrived = (await newest(target)) - first;
      for (const at of committedAt.slice(latencies.length, Math.max(arrived, 0)))
        latencies.push(performance.now() - at);
    }
  }
  await Promise.all([work.finally(() => (working = false)), write(), watch()]);
  await Promise.all([source.end(), target.end()]);
  return latencies;
}
