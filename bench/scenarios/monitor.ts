import { type Bench, percentile, query, seconds } from "../harness/bench.ts";
import type { Http } from "../harness/http.ts";

const orders = "2LIS_11_VAHDR";

/** The calls of each view, on the sample content with one subscriber and on 500 queues with 100,000 requests. */
export default async function monitor(bench: Bench): Promise<void> {
  const [sample, large] = [await bench.service({ args: ["--demo"] }), await bench.service({ args: ["--demo"] })];
  const [sampleViews, largeViews] = [await subscribeToOrders(sample.http), await subscribeToOrders(large.http)];
  for (let queue = 0; queue < bench.size(500); queue++) await addQueue(large.http, `ZQUEUE${queue}`);
  await multiplyRequests(large.databaseUrl, bench.size(100_000));
  for (const { databaseUrl } of [sample, large]) await query(databaseUrl, "vacuum analyze");

  for (const view of Object.keys(sampleViews)) {
    const taken = await bench.compare(view, "ms", {
      sample: () => timeCalls(sample.http, sampleViews[view]!),
      large: () => timeCalls(large.http, largeViews[view]!),
    });
    bench.target(`${view}, large / sample`, taken.large / taken.sample, { atMost: 3 });
  }
}

async function timeCalls(http: Http, paths: string[]): Promise<number> {
  const times: number[] = [];
  while (times.length < 15) {
    times.push(
      await seconds(async () => {
        for (const path of paths) await http.json("GET", `/v1/${path}`);
      }),
    );
  }
  return percentile(times, 50) * 1000;
}

/** Gives the calls of each view. */
async function subscribeToOrders(http: Http): Promise<Record<string, string[]>> {
  const { subscription, request } = await deliver(http, orders, "BW", { VBELN: "1", VKGRP: "999" });
  const [queue, page] = [`queues/${orders}`, "limit=25"];
  const requests = (filter: string): string[] => ["settings/flags", `requests?${filter}&${page}`];
  const queues = (filter: string): string[] => [
    "overview",
    "queues?failing&limit=5",
    "subscriptions?flagged&sort=-pendingRows&limit=5",
    `queues?${filter}&${page}`,
  ];
  return {
    Queues: queues("sort=-pendingRows"),
    "Queues by size": queues("sort=-bytes"),
    "Flagged queues": queues("flagged&pattern=*E*"),
    "Filtered queues": queues("search=sales"),
    Queue: [queue, `datasources/${orders}`, `subscriptions?datasource=${orders}&limit=1000`, `${queue}/history`],
    "A queue's requests": [queue, ...requests(`datasource=${orders}`)],
    "A queue's units": [queue, `${queue}/units?sort=-from&${page}`],
    "A queue's rows": [queue, `${queue}/changes?limit=50`],
    Subscriptions: [`subscriptions?sort=-pendingRows&${page}`],
    Subscription: [`subscriptions/${subscription}`, ...requests(`subscription=${subscription}`)],
    Requests: requests("sort=-id"),
    "Requests by rows": requests("sort=-rows"),
    "Failed requests": requests("status=failed"),
    "Full requests": requests("mode=full"),
    Request: [`requests/${request}`, `subscriptions/${subscription}`, `requests/${request}/changes?limit=50`],
    DataSources: [`datasources?${page}`],
    DataSource: [`datasources/${orders}`, `datasources/${orders}/setup-table`],
    "Mass runs": [`mass-runs?${page}`],
    Reorganization: ["settings/retention", "settings/flags", "overview", `reorganizations?${page}`],
  };
}

async function addQueue(http: Http, name: string): Promise<void> {
  await http.json("PUT", `/v1/datasources/${name}`, { fields: [{ name: "ID", type: "INT4", key: true }] });
  await deliver(http, name, "BW", { ID: 1 });
  await deliver(http, name, "LAKE", { ID: 2 });
}

/** Subscribes, posts a row and confirms the delta that holds it. */
async function deliver(http: Http, datasource: string, subscriber: string, row: object) {
  const subscription = await http.json("POST", "/v1/subscriptions", { datasource, subscriber, initialData: false });
  await http.json("POST", `/v1/datasources/${datasource}/changes`, [row]);
  const request = await http.json("POST", subscription.links.requests);
  await http.json("GET", request.links.rows);
  await http.json("POST", request.links.confirm);
  return { subscription: subscription.id, request: request.id };
}

/** Half go to the first subscription, as a real-time one would make them. All are within the recovery period. */
async function multiplyRequests(databaseUrl: string, total: number): Promise<void> {
  await query(
    databaseUrl,
    `insert into odp.requests overriding system value
     select copy.* from odp.requests as request,
       generate_series(1, case when id = (select min(id) from odp.requests) then $1::bigint
                               else $1 / (select count(*) from odp.requests) end) as number,
       json_populate_record(request, json_build_object('id', request.id + number * 10000)) as copy`,
    [Math.round(total / 2)],
  );
}
