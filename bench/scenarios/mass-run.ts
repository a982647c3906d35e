import assert from "node:assert/strict";
import { type Bench, rate } from "../harness/bench.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { orderBodies, orderFields } from "../harness/orders.ts";

/** Runs over waiting postings, beside keyed inserts of the same rows. Each round has a database of its own. */
export default async function massRun(bench: Bench): Promise<void> {
  const rows = bench.size(1_000_000);
  const bodies = orderBodies(rows);
  const onNewService = (measure: (queue: OdpQueue) => Promise<number>) => async () => {
    const service = await bench.service();
    const queue = await OdpQueue.create(service.http, { keyed: true });
    const subscription = await queue.subscribe();
    const figure = await measure(queue);
    assert.equal(await queue.pull(subscription), rows);
    await bench.close();
    return figure;
  };
  const afterQueuing = (move: (queue: OdpQueue) => Promise<unknown>) =>
    onNewService(async (queue) => {
      await queue.http.json("PUT", `/v1/datasources/${queue.name}`, queuedOrders);
      await queue.post(bodies);
      return rate(rows, () => move(queue));
    });

  const moved = await bench.compare(
    `Move ${rows} postings to the queue`,
    "thousand rows a second",
    {
      "keyed insert": onNewService((queue) => rate(rows, () => queue.post(bodies))),
      "mass run, 15 intervals, 5 jobs": afterQueuing(runMassActivity),
      "collective run": afterQueuing(({ http, name }) => http.json("POST", `/v1/datasources/${name}/collective-runs`)),
    },
    3,
  );
  bench.target("mass run / keyed insert", moved["mass run, 15 intervals, 5 jobs"] / moved["keyed insert"], {
    atLeast: 0.7,
  });
}

const queuedOrders = {
  deltaProcess: "ABR",
  source: { kind: "push", update: "queued" },
  fields: orderFields({ keyed: true }),
};

async function runMassActivity({ http, name }: OdpQueue): Promise<void> {
  await http.json("PUT", "/v1/interval-variants/V15", { intervals: 15 });
  const wanted = { dateId: "2027-01-04", identification: "BENCH", datasource: name, variant: "V15", jobs: 5 };
  const { links } = await http.json("POST", "/v1/mass-runs", wanted);
  assert.equal((await http.json("GET", `${links.self}?wait=300`)).status, "completed");
}
