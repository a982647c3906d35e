import { describe, expect, it } from "vitest";
import { type FollowOptions, OdpClient } from "../../src/client/client.ts";
import { useProvider } from "../support/provider.ts";
import { defineOrders, idsOf, someOrders } from "./orders.ts";

const api = useProvider();

async function pulled(client: OdpClient, names: string[], options: FollowOptions = {}) {
  const packages = [];
  for await (const { request, rows, first, last } of client.pull(
    names.map((datasource) => ({ datasource, subscriber: "BW" })),
    { packageSize: 2, ...options },
  )) {
    packages.push([names.indexOf(request.datasource), idsOf(rows), first, last]);
  }
  return packages;
}

describe("a loop over several DataSources", () => {
  it("marks the first and the last package of each composite request, and leaves out idle DataSources", async () => {
    const client = new OdpClient({ url: api.url });
    const names = [await defineOrders(client, 3), await defineOrders(client, 0), await defineOrders(client, 1)];
    expect(await pulled(client, names)).toEqual([
      [0, [1, 2], true, false],
      [0, [3], false, false],
      [1, [], false, false],
      [2, [1], false, true],
    ]);
    await client.changes.postTogether({ [names[0]!]: someOrders(1, 4), [names[1]!]: someOrders(1, 5) });
    expect(await pulled(client, names)).toEqual([
      [0, [4], true, false],
      [1, [5], false, true],
    ]);
    expect(await pulled(client, names)).toEqual([]);
  });
});

describe("a loop that is told what was loaded", () => {
  it("confirms a request that was stored without delivering it again, and stops at a gap", async () => {
    const client = new OdpClient({ url: api.url });
    const names = [await defineOrders(client, 1), await defineOrders(client, 1)];
    const stored = new Map<string, number>();
    const options = { lastLoaded: (name: string) => stored.get(name) };
    for await (const { request, last } of client.pull(
      names.map((datasource) => ({ datasource, subscriber: "BW" })),
      options,
    )) {
      stored.set(request.datasource, request.id);
      if (last) break;
    }
    await client.changes.post(names[1]!, someOrders(1, 2));
    expect(await pulled(client, names, options)).toEqual([[1, [2], true, true]]);

    await client.changes.post(names[1]!, someOrders(1, 3));
    await expect(pulled(client, names, options)).rejects.toMatchObject({ code: "out-of-sequence" });
  });
});
