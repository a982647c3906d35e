import { setTimeout } from "node:timers/promises";
import type { Json } from "../support/provider.ts";
import type { RetryingClient } from "./retrying-client.ts";
import { type ShopChecker, type ShopRows, shopTables } from "./shop-checker.ts";

/** Takes all tables of the replication `shop` in composite requests, until the writers are done and nothing is left. */
export async function followShop(api: RetryingClient, checker: ShopChecker, allWritten: () => boolean) {
  const post = (path: string, body?: object) => api.call({ method: "POST", path, body });
  const subscriptions: number[] = [];
  for (const table of shopTables) {
    subscriptions.push((await post("/v1/subscriptions", { datasource: `SHOP_${table}`, subscriber: checker.name })).id);
  }
  for (;;) {
    const last = allWritten();
    let composite = await post("/v1/composite-requests", { subscriptions, wait: last ? 0 : 1, omitEmpty: true });
    while (composite.status === "running") composite = await api.call({ path: `${composite.links.self}?wait=5` });
    if (composite.status === "failed") continue;
    if (composite.rows === 0) {
      if (last) return;
      continue;
    }
    const rows: ShopRows = {};
    for (const request of composite.requests.filter((member: Json) => member.rows > 0)) {
      rows[request.datasource.replace("SHOP_", "") as keyof ShopRows] = (
        await api.call({ path: request.links.rows })
      ).rows;
    }
    checker.composite(rows);
    await api.call({ method: "POST", path: composite.links.confirm, doneOn: /"expired"|"not-found"/ });
    await setTimeout(100);
  }
}
