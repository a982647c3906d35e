import { describe, expect, it } from "vitest";
import { defineOrders, movableClock, orders } from "../support/orders.ts";
import { useProvider } from "../support/provider.ts";

const clock = movableClock();
const api = useProvider({ clock });
const ids = (rows: { ID: string }[]) => rows.map(({ ID }) => Number(ID));

describe("when the clock steps back", () => {
  it("REST and OData deltas go on in order, with reorganization in between", async () => {
    const name = await defineOrders(api);
    const subscription = await api.subscribe(name, { initialData: false });
    const odata = api.as("bw", "any");
    const set = `/sap/opu/odata/SAP/Z_${name}_SRV/EntityOf${name}?$format=json`;
    const links = [(await odata.ok("GET", set, undefined, { prefer: "odata.track-changes" })).d.__delta];
    const tsns: string[] = [];

    for (const [n, hours] of [0, -1, -48, 2, -9000].entries()) {
      clock.advanceHours(hours);
      tsns.push((await api.post(name, orders(1, n))).tsn);
      await api.reorganize({ recoveryHours: 0 });
      const { d } = await odata.get(links.at(-1).slice(api.url.length));
      links.push(d.__delta);
      expect([ids(await api.pull(subscription)), ids(d.results)]).toEqual([[n], [n]]);
    }
    for (const rising of [tsns, links]) expect(rising).toEqual([...new Set(rising)].sort());
  });

  it("a setup table whose hold had run out does not pass for current", async () => {
    const name = await defineOrders(api, { source: { kind: "push", initFrom: "setup" } });
    await api.post(name, orders(1));
    await api.ok("PUT", `/v1/datasources/${name}/setup-table`);
    clock.advanceHours(24 * 400);
    await api.post(name, orders(1, 1));
    clock.advanceHours(-24 * 400);

    const subscription = await api.subscribe(name);
    expect(ids([...(await api.pull(subscription)), ...(await api.pull(subscription))])).toEqual([0, 1]);
  });
});
