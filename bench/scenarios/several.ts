import assert from "node:assert/strict";
import { type Bench, psql, seconds } from "../harness/bench.ts";
import { runOdp } from "../harness/command.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { orderRows } from "../harness/orders.ts";

/** Few and many queues at once: one post to all, one composite request for all, and a replication of as many tables. */
export default async function several(bench: Bench): Promise<void> {
  for (const count of [5, bench.size(500)]) {
    const [source, target] = [await bench.database(), await bench.database()];
    const { http, url, peakRss, stop } = await bench.service({ args: ["--source", `shop=${source}`] });
    const names: string[] = [];
    const subscriptions: number[] = [];
    while (names.length < count) {
      const queue = await OdpQueue.create(http, { keyed: true });
      names.push(queue.name);
      subscriptions.push(await queue.subscribe());
    }
    let posts = 0;
    const post = (): Promise<unknown> => {
      const rows = orderRows(posts++, 1);
      return http.json("POST", "/v1/changes", Object.fromEntries(names.map((name) => [name, rows])));
    };
    const pull = async (): Promise<void> => {
      const { requests, links } = await http.json("POST", "/v1/composite-requests", { subscriptions });
      for (const member of requests) assert.ok((await http.count(`${member.links.rows}?format=ndjson`)).count > 0);
      await http.json("POST", links.confirm);
    };
    const contenders = {
      "POST /v1/changes": async () => 1000 * (await seconds(post)),
      "composite: open, fetch each, confirm": () => post().then(async () => 1000 * (await seconds(pull))),
    };
    await bench.compare(`A row for each of ${count} queues`, "ms", contenders, 3);

    await psql(
      source,
      `do $$ begin for n in 1..${count} loop
         execute format('create table t%s (id integer primary key, note text)', n);
         execute format('insert into t%s select id, md5(id::text) from generate_series(1, 100) as id', n);
       end loop; end $$`,
    );
    let taken = 0;
    const peak = await peakRss(
      async () => (taken = await seconds(() => runOdp(url, "replicate", "shop", "--to", target))),
    );
    assert.equal(Number(await psql(target, `select count(*) from t${count}`)), 100);
    bench.note(`seconds for odp replicate of ${count} tables of 100 rows`, taken);
    bench.target("the service's peak RSS, MB", peak, { atMost: 400 });
    await http.json("DELETE", "/v1/replications/shop?force=true");
    await stop();
  }
}
