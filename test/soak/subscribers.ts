import { setTimeout } from "node:timers/promises";
import { type Checker, type Delivered, Violation } from "./checker.ts";
import type { RetryingClient } from "./retrying-client.ts";

export interface Subscriber {
  user: string;
  region: string | undefined;
  api: RetryingClient;
  checker: Checker;
  allAcknowledged(): boolean;
}

const packageSize = 4000;

export async function followByRest({ user, region, api, checker, allAcknowledged }: Subscriber) {
  const selection = region && [region, "ALL"].map((low) => ({ field: "REGION", low }));
  const post = (path: string, body?: object) => api.call({ method: "POST", path, body, user });
  const subscription = await post("/v1/subscriptions", { datasource: "SOAK", subscriber: user, selection });
  for (;;) {
    const last = allAcknowledged();
    let request = await post(subscription.links.requests, { packageSize, wait: last ? 0 : 1 });
    while (request.status === "running") request = await api.call({ path: `${request.links.self}?wait=5`, user });
    if (request.status === "failed") continue;
    if (last && request.rows === 0) return;
    const init: Delivered[] = [];
    let arrived = 0;
    for (let path = request.links.firstPackage; path; ) {
      const { rows, next } = await api.call({ path, user });
      if (request.mode === "init") init.push(...rows);
      else checker.delta(rows);
      arrived += rows.length;
      path = next;
    }
    if (arrived !== request.rows)
      throw new Violation(`Request ${request.id} promised ${request.rows} rows and gave ${arrived}.`);
    if (request.mode === "init") checker.init(init);
    await api.call({ method: "POST", path: request.links.confirm, user, doneOn: /"expired","confirmedAt"/ });
    await setTimeout(100);
  }
}

export async function followByOData({ user, region, api, checker, allAcknowledged }: Subscriber) {
  const filter = region ? `&$filter=${encodeURIComponent(`REGION eq '${region}' or REGION eq 'ALL'`)}` : "";
  const headers = { prefer: `odata.track-changes,odata.maxpagesize=${packageSize}` };
  const pathOf = (link: string) => link.slice(link.indexOf("/sap/"));
  let path = `/sap/opu/odata/sap/Z_SOAK_SRV/EntityOfSOAK?$format=json${filter}`;
  for (let isInit = true; ; isInit = false) {
    const last = allAcknowledged();
    const init: Delivered[] = [];
    let arrived = 0;
    for (let delta: string | undefined; !delta; ) {
      // An extraction that is still running, or that died with its instance, is no verdict on the data.
      const { d } = await api.call({ path, headers, user, retryOn: /another extraction|instance that worked/ });
      if (isInit) init.push(...d.results);
      else checker.delta(d.results);
      arrived += d.results.length;
      delta = d.__delta;
      path = pathOf(d.__next ?? d.__delta);
    }
    if (isInit) checker.init(init);
    else if (last && arrived === 0) return;
    await setTimeout(200);
  }
}
