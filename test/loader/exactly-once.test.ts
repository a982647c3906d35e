import { describe, expect, onTestFinished, test } from "vitest";
import { OdpClient } from "../../src/client/client.ts";
import { hasConcurrency } from "../support/database.ts";
import { orderFields } from "../support/orders.ts";
import { TestProvider } from "../support/provider.ts";
import { TestTransfer, useWarehouse } from "./warehouse.ts";

const { provider, transfer } = useWarehouse();

/** A sum shows every change that is lost or doubled. */
async function summing(changes = {}) {
  const dtp = await transfer({ deltaProcess: "ADD" }, changes);
  await dtp.postAndLoad("A EU 1");
  return dtp;
}

describe.runIf(hasConcurrency)("nothing is lost or doubled", () => {
  test("by a crash between commit and confirm", async () => {
    const dtp = await summing();
    await dtp.post("A EU 3");
    await dtp.loadAndCrash();
    await dtp.post("A EU 7");
    expect(await dtp.load()).toMatchObject([{ rows: 1 }]);
    expect(await dtp.rows()).toEqual(["A EU 7.00"]);
    expect(await dtp.subscription()).toMatchObject({ pendingRows: 0, openRequest: null });
  });

  test("after an init without data", async () => {
    const dtp = await transfer({}, { initialData: false });
    await dtp.post("A EU 1");
    await dtp.full();
    await dtp.post("B EU 1");
    expect([await dtp.load(), await dtp.load()]).toEqual([[], []]);
    await dtp.post("C EU 2");
    expect(await dtp.loadAndCrash()).toMatchObject({ mode: "delta", rows: 1 });
    await dtp.post("A EU 3");
    expect(await dtp.load()).toMatchObject([{ mode: "delta", rows: 1 }]);
    expect(await dtp.rows()).toEqual(["A EU 3.00", "C EU 2.00"]);
    await dtp.sql("truncate $table");
    await expect(dtp.load()).rejects.toThrow(/lacks its requests/);
  });

  test("when a loaded request is cancelled, and the next one overlaps it", async () => {
    const dtp = await summing();
    await dtp.post("A US 3", "B EU 1", "B EU 2", "C EU 5");
    await dtp.client.requests.cancel((await dtp.loadAndCrash()).id);
    expect(await dtp.postAndLoad("A US 7", "C")).toMatchObject({ rows: 2, skipped: 5 });
    expect(await dtp.rows()).toEqual(["A US 7.00", "B EU 2.00", "C EU 0.00"]);
    await dtp.undo();
    expect(await dtp.rows()).toEqual(["A US 3.00", "B EU 2.00", "C EU 5.00"]);
    await dtp.load();
    expect(await dtp.rows()).toEqual(["A US 7.00", "B EU 2.00", "C EU 0.00"]);
  });

  test("when a loaded init is cancelled", async () => {
    const dtp = await transfer({ deltaProcess: "ADD" });
    await dtp.post("A EU 1", "B EU 1");
    await dtp.client.requests.cancel((await dtp.loadAndCrash()).id);
    await dtp.postAndLoad("A EU 2", "B");
    expect(await dtp.rows()).toEqual(["A EU 2.00"]);
  });

  test("by a rewind behind the loader's back", async () => {
    const dtp = await summing();
    const { id } = await dtp.postAndLoad("A EU 2");
    await dtp.postAndLoad("A EU 4");
    await dtp.rewind(id);
    expect(await dtp.load()).toMatchObject([{ rows: 0, skipped: 2 }]);
    await dtp.postAndLoad("A EU 8");
    expect(await dtp.rows()).toEqual(["A EU 8.00"]);
  });

  test("by confirms behind its back, and then a rewind into the middle of what it loaded", async () => {
    const dtp = await summing();
    for (const row of ["A EU 2", "A EU 4"]) {
      await dtp.post(row);
      await provider.pull(await dtp.subscription());
    }
    const { lastRequest } = await dtp.subscription();
    expect(await dtp.load()).toMatchObject([{ rows: 2 }]);
    await dtp.rewind(lastRequest);
    await dtp.postAndLoad("A EU 8");
    expect(await dtp.rows()).toEqual(["A EU 8.00"]);
  });

  test("when empty deltas move the pointer under a selection", async () => {
    const dtp = await summing({ selection: [{ field: "REGION", low: "EU" }] });
    expect(await dtp.postAndLoad("B US 1")).toBeUndefined();
    const { id } = await dtp.postAndLoad("A EU 2");
    await dtp.postAndLoad("B US 2");
    await dtp.rewind(id);
    await dtp.postAndLoad("A EU 4");
    expect(await dtp.rows()).toEqual(["A EU 4.00"]);
  });

  test("when the target is restored from a backup", async () => {
    const dtp = await summing();
    await dtp.sql("create table saved_rows as table $table; create table saved_requests as table odp_load_requests");
    await dtp.postAndLoad("A EU 2");
    await dtp.postAndLoad("A EU 4", "B EU 1");
    await dtp.sql(`delete from $table; insert into $table table saved_rows;
      delete from odp_load_requests where sequence not in (select sequence from saved_requests)`);
    await dtp.load();
    expect(await dtp.rows()).toEqual(["A EU 4.00", "B EU 1.00"]);
  });

  test.each(["drop table $table", "truncate $table"])("after %s", async (statement) => {
    const dtp = await summing();
    await dtp.sql(statement);
    expect(await dtp.postAndLoad("B EU 2")).toMatchObject({ mode: "init" });
    expect(await dtp.rows()).toEqual(["A EU 1.00", "B EU 2.00"]);
    expect((await provider.get(`/v1/subscriptions?datasource=${dtp.name}`)).items).toHaveLength(1);
  });

  test("when the table is restored without its ledger, or with it", async () => {
    const dtp = await summing({ table: "restored" });
    const restore = (table: string) =>
      dtp.sql(`alter table ${table} rename to old; create table ${table} (like old including all);
        insert into ${table} table old; drop table old`);
    await restore("restored");
    await expect(dtp.load()).rejects.toThrow("holds rows that no delta can build on");
    await restore("odp_load_targets");
    await dtp.postAndLoad("A EU 2");
    expect(await dtp.rows()).toEqual(["A EU 2.00"]);
  });

  test("by copies that run side by side", async () => {
    const dtp = await transfer({ deltaProcess: "ADD" });
    const copies = [dtp, new TestTransfer(provider, dtp.transfer), new TestTransfer(provider, dtp.transfer)];
    for (let amount = 1; amount <= 4; amount++) {
      await dtp.post(`A EU ${amount}`);
      expect((await Promise.all(copies.map((copy) => copy.load()))).flat()).toHaveLength(1);
    }
    expect(await dtp.rows()).toEqual(["A EU 4.00"]);
  });

  test("when rows go missing on the way", async () => {
    const dtp = await transfer();
    await dtp.post("A EU 1", "B EU 2");
    const dropLastRow: typeof fetch = async (address, init) => {
      const response = await fetch(address, init);
      if (!String(address).includes("/packages/")) return response;
      return new Response((await response.text()).replace(/.*\n$/, ""), response);
    };
    dtp.client = new OdpClient({ url: provider.url, fetch: dropLastRow });
    await expect(dtp.load()).rejects.toThrow("has 2 rows, but 1 arrived");
    await expect(dtp.rows()).rejects.toThrow("does not exist");
  });

  test("by a follower whose target hangs up", async () => {
    const dtp = await summing();
    const stop = new AbortController();
    await dtp.post("A EU 2");
    const follower = await dtp.requests({}, { follow: true, signal: stop.signal });
    await follower.next();
    await dtp.sql(
      "select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'odp load' and datname = current_database()",
    );
    await Promise.all([follower.next(), dtp.post("A EU 4")]);
    expect(await dtp.rows()).toEqual(["A EU 4.00"]);
    stop.abort();
    await expect(follower.next()).rejects.toThrow("aborted");
  });
});

describe.runIf(hasConcurrency)("a target that no delta can continue is left alone until --replace is given", () => {
  const mishaps: Record<string, (dtp: TestTransfer) => Promise<unknown>> = {
    async "the subscription was ended"(dtp) {
      const { id, subscriberType, subscriber, process } = await dtp.subscription();
      await dtp.client.subscriptions.delete(id);
      await provider.subscribe(dtp.name, { subscriberType, subscriber, process, initialData: false });
    },
    async "the queue no longer has the changes"(dtp) {
      await dtp.post("A EU 3");
      await provider.pull(await dtp.subscription());
      await provider.reorganize({ recoveryHours: 0 });
    },
    async "rewound to its init"(dtp) {
      await dtp.rewind((await provider.get(`/v1/requests?datasource=${dtp.name}&mode=init`)).items[0].id);
    },
    async "the provider was replaced"(dtp) {
      const other = await new TestProvider().start();
      onTestFinished(() => other.stop());
      await other.define(dtp.name, { deltaProcess: "ADD", fields: orderFields });
      await other.post(dtp.name, [{ ID: "A", REGION: "EU", AMOUNT: "9" }]);
      dtp.client = new OdpClient({ url: other.url });
    },
  };

  test.each(Object.keys(mishaps))("%s", async (why) => {
    const dtp = await summing();
    await dtp.postAndLoad("A EU 2", "B EU 1");
    await mishaps[why]!(dtp);
    await dtp.post("A EU 9", "B");
    await expect(dtp.load()).rejects.toThrow(why);
    expect(await dtp.rows()).toEqual(["A EU 2.00", "B EU 1.00"]);
    await dtp.load({ replace: true });
    expect(await dtp.rows()).toEqual(["A EU 9.00"]);
    expect(await dtp.load()).toEqual([]);
  });
});
