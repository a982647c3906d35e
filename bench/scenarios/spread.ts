import { createDatabase } from "../../test/support/create-database.ts";
import { type Bench, query } from "../harness/bench.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { orderBodies } from "../harness/orders.ts";

/** How rows and bytes spread over the workers of the Citus cluster that DATABASE_URL names. */
export default async function spread(bench: Bench): Promise<void> {
  if (!process.env.DATABASE_URL) return console.log("Skipped, since DATABASE_URL names no Citus coordinator.");
  const { url, drop } = await createDatabase(process.env.DATABASE_URL, `odp_spread_${process.pid}`);
  bench.onClose(drop);
  const { http } = await bench.service({ databaseUrl: url });
  const bodies = orderBodies(bench.size(2000));
  for (let sources = 0; sources < 60; sources++) {
    const queue = await OdpQueue.create(http, { keyed: true });
    await queue.subscribe();
    await queue.post(bodies);
  }
  console.table(
    await query(
      url,
      `select nodename, nodeport, sum(rows.result::bigint) filter (where table_name = 'odp.state'::regclass) as rows,
              pg_size_pretty(sum(shard_size)) as size
       from citus_shards left join run_command_on_shards('odp.state', 'select count(*) from %s') as rows using (shardid)
       where citus_table_type = 'distributed' group by nodename, nodeport order by nodename, nodeport`,
    ),
  );
}
