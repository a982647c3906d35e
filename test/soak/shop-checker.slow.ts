import { beforeAll, describe, expect, it } from "vitest";
import { useLoggedSource } from "../log/logged-source.ts";
import { hasConcurrency } from "../support/database.ts";
import { shopSchema } from "./shop.ts";
import { ShopChecker, type ShopRows, shopTables } from "./shop-checker.ts";

const { api, sql, replicate } = useLoggedSource();

describe.skipIf(!hasConcurrency)("the soak's checker of transactions", () => {
  /** An init and two deltas, as they were really delivered. */
  const delivered: ShopRows[] = [];

  beforeAll(async () => {
    await sql(shopSchema);
    await replicate();
    const subscriptions = await Promise.all(shopTables.map((table) => api.subscribe(`SHOP_${table}`)));
    for (const transactions of [60, 5, 5]) {
      await sql(`select next_order(0) from generate_series(1, ${transactions})`);
      const rows = await Promise.all(subscriptions.map((subscription) => api.pull(subscription)));
      delivered.push(Object.fromEntries(shopTables.map((table, place) => [table, rows[place]])));
    }
  });

  function check(plant) {
    const composites = structuredClone(delivered);
    plant(composites[1], composites[2]);
    const checker = new ShopChecker("BW");
    for (const rows of composites) checker.composite(rows);
    checker.finish([{ writer: 0, number: 70 }], 0);
    return checker.transactions;
  }

  it("accepts what was really delivered", () => {
    expect(check(() => {})).toBe(70);
  });

  it.each(shopTables)("catches a transaction whose last change to %s comes one request late", (table) => {
    expect(() => check((first, second) => second[table].unshift(first[table].pop()))).toThrow(/half a transaction/);
  });

  it("catches a change that was merged into the next", () => {
    expect(() => check((first) => first.TOTALS.shift())).toThrow(/lost/);
  });
});
