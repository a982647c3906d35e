import { getEventListeners } from "node:events";
import { describe, expect, test, vi } from "vitest";
import { OdpClient, type Package } from "../../src/client/client.ts";
import { useProvider } from "../support/provider.ts";
import { cutBody, loseAnswer, meddledClient } from "./meddler.ts";
import { defineOrders, idsOf, someOrders } from "./orders.ts";

let skew = 0;
const provider = useProvider({ clock: { now: () => new Date(Date.now() + skew) } });
const small = { packageSize: 2 };

async function subscribed(rows: number) {
  const meddler = meddledClient(provider.url);
  const name = await defineOrders(meddler.client, rows);
  const { id } = await meddler.client.subscriptions.create({ datasource: name, subscriber: "TEST" });
  return { ...meddler, name, id };
}

async function idsFrom(packages: AsyncIterable<Package>) {
  const ids: number[] = [];
  for await (const { rows } of packages) ids.push(...idsOf(rows));
  return ids;
}

describe("following", () => {
  test("gives the init and then each change, waiting for it in one call", async () => {
    const { client, name, count } = await subscribed(3);
    const seen = [];
    for await (const { request, rows, first, last } of client.follow({ datasource: name, subscriber: "B" }, small)) {
      seen.push([request.mode, idsOf(rows), first, last]);
      if (request.mode === "delta") break;
      if (last)
        void vi.waitUntil(() => count(/POST .*\/requests$/) === 2).then(() => provider.post(name, someOrders(1, 4)));
    }
    expect(seen).toEqual([
      ["init", [1, 2], true, false],
      ["init", [3], false, true],
      ["delta", [4], true, true],
    ]);
    expect(count(/POST .*\/requests$/)).toBe(2);
  });

  test("tells of an init without rows, and of no empty delta", async () => {
    const { client, id } = await subscribed(0);
    const seen = [];
    for (const _ of [1, 2]) for await (const { request, rows } of client.pull(id)) seen.push([request.mode, rows]);
    expect(seen).toEqual([["init", []]]);
  });

  test("outlasts a restart of the provider", async () => {
    const { client, name, id } = await subscribed(3);
    const ids = [];
    for await (const { rows, request, first } of client.follow(id, { ...small, prefetch: 0 })) {
      ids.push(...idsOf(rows));
      if (request.mode === "delta") break;
      if (!first) continue;
      await provider.server.stop();
      void provider.start().then(() => provider.post(name, someOrders(1, 4)));
    }
    expect(ids).toEqual([1, 2, 3, 4]);
  });

  test("an abort ends a long poll", async () => {
    const { client, id, count } = await subscribed(0);
    await idsFrom(client.pull(id));
    const stop = new AbortController();
    const following = idsFrom(client.follow(id, { signal: stop.signal }));
    await vi.waitUntil(() => count(/POST .*\/requests$/) === 2);
    stop.abort(new Error("enough"));
    await expect(following).rejects.toThrow("enough");
  });

  test("leaves no listener on a signal that lives on", async () => {
    const { client, id } = await subscribed(3);
    const { signal } = new AbortController();
    expect(await idsFrom(client.pull(id, { ...small, signal }))).toEqual([1, 2, 3]);
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });

  test("reorganized data is final", async () => {
    const { client, name, id, count } = await subscribed(1);
    await client.subscriptions.update(id, { relevance: "low" });
    await idsFrom(client.pull(id));
    await client.changes.post(name, someOrders(1, 2));
    skew += 8 * 86_400_000;
    await client.reorganizations.run();
    await expect(idsFrom(client.follow(id))).rejects.toMatchObject({ status: 410, code: "data-reorganized" });
    expect(count(/POST .*\/requests$/)).toBe(2);
  });
});

describe("confirming", () => {
  test.each(["break", "throw", "abort"])("does not follow a %s, even in the last package", async (how) => {
    const { client, id, count } = await subscribed(3);
    const stop = new AbortController();
    const loop = async () => {
      for await (const { last } of client.follow(id, { ...small, signal: stop.signal })) {
        if (!last) continue;
        if (how === "break") break;
        if (how === "throw") throw new Error("left");
        stop.abort(new Error("left"));
      }
    };
    await (how === "break" ? loop() : expect(loop()).rejects.toThrow("left"));
    expect(count(/confirm/)).toBe(0);
    const onLeaseHeld = vi.fn();
    expect(await idsFrom(client.pull(id, { onLeaseHeld }))).toEqual([1, 2, 3]);
    expect(onLeaseHeld).not.toHaveBeenCalled();
  });

  test("is not brought about by prefetching", async () => {
    const { client, id } = await subscribed(5);
    for await (const { request } of client.follow(id, { ...small, prefetch: 5 })) {
      await vi.waitUntil(async () => (await client.requests.get(request.id)).fetched);
      break;
    }
    expect(await client.subscriptions.get(id)).toMatchObject({ status: "new" });
  });

  test("a pull goes on past a request that was left open", async () => {
    const { client, name, id } = await subscribed(1);
    await client.requests.open(id);
    await client.changes.post(name, someOrders(1, 2));
    expect(await idsFrom(client.pull(id))).toEqual([1, 2]);
    expect(await idsFrom(client.pull(id))).toEqual([]);
  });

  test("a request cancelled before any of it was handed over is opened anew", async () => {
    const { client, id, once } = await subscribed(1);
    once(/packages/, async (forward) => {
      await client.requests.cancel((await client.subscriptions.get(id)).openRequest!);
      return forward();
    });
    expect(await idsFrom(client.pull(id))).toEqual([1]);
  });

  test("a request cancelled under the caller is an error", async () => {
    const { client, id } = await subscribed(1);
    const loop = client.follow(id);
    await client.requests.cancel((await loop.next()).value!.request.id);
    await expect(loop.next()).rejects.toMatchObject({ code: "wrong-status" });
  });
});

describe("a bad connection", () => {
  test("repeats no row when a package is cut or an answer is lost", async () => {
    const { client, id, once, count } = await subscribed(5);
    once(/POST .*\/requests$/, loseAnswer);
    once(/packages\/2/, cutBody("broken"));
    once(/confirm/, loseAnswer);
    expect(await idsFrom(client.pull(id, small))).toEqual([1, 2, 3, 4, 5]);
    expect([count(/packages\/2/), count(/confirm/)]).toEqual([2, 2]);
    expect(await idsFrom(client.pull(id))).toEqual([]);
  });

  test("confirms nothing when a proxy makes a cut package look whole", async () => {
    const { client, id, once, count } = await subscribed(3);
    once(/packages\/1/, cutBody("orderly"));
    await expect(idsFrom(client.pull(id, small))).rejects.toThrow("has 3 rows, but 2 arrived");
    expect(count(/confirm/)).toBe(0);
  });
});

describe("a running request", () => {
  const changed = (changes: object) => async (forward: () => Promise<Response>) =>
    Response.json({ ...((await (await forward()).json()) as object), ...changes });

  test("is waited out", async () => {
    const { client, id, once } = await subscribed(3);
    once(/POST .*\/requests$/, changed({ status: "running", rows: 0, packages: 0, progress: { rows: 1 } }));
    const onProgress = vi.fn();
    expect(await idsFrom(client.pull(id, { onProgress }))).toEqual([1, 2, 3]);
    expect(onProgress.mock.calls).toMatchObject([[{ progress: { rows: 1 } }]]);
  });

  test("is thrown if it fails", async () => {
    const { client, id, once } = await subscribed(1);
    once(/POST .*\/requests$/, changed({ status: "running" }));
    once(
      /GET \/v1\/requests/,
      changed({ status: "failed", error: { code: "extraction-failed", detail: "No table." } }),
    );
    await expect(idsFrom(client.follow(id))).rejects.toMatchObject({
      code: "extraction-failed",
      message: expect.stringMatching(/failed: No table/),
    });
  });
});

describe("the lease", () => {
  test("is renewed while the caller works, and a second copy waits for the confirmation", async () => {
    const { client, name, id, count } = await subscribed(1);
    const first = client.pull(id, { leaseSeconds: 1.5 });
    const { request } = (await first.next()).value!;
    const onLeaseHeld = vi.fn();
    const second = idsFrom(new OdpClient({ url: provider.url }).pull(id, { leaseSeconds: 1.5, onLeaseHeld }));
    await vi.waitUntil(() => count(/renew/) > 0 && onLeaseHeld.mock.calls.length > 0, 10_000);
    await vi.waitUntil(async () => (await client.requests.get(request.id)).leaseUntil! > request.leaseUntil!, 10_000);
    await client.changes.post(name, someOrders(1, 2));
    await first.next();
    expect(await second).toEqual([2]);
  });

  test("once lost to another copy, stops the loop before its next package", async () => {
    const { client, id } = await subscribed(3);
    const loop = client.follow(id, { ...small, leaseSeconds: 600 });
    await loop.next();
    // The machine sleeps for an hour, in which no timer runs.
    vi.setSystemTime(Date.now() + 3_600_000);
    try {
      await client.requests.open(id, { holder: "other" });
      await expect(loop.next()).rejects.toMatchObject({ code: "lease-held", problem: { holder: "other" } });
    } finally {
      vi.useRealTimers();
    }
  });

  test("renewing a request that is over opens no other", async () => {
    const { client, id } = await subscribed(1);
    const request = await client.requests.open(id, { holder: "a" });
    await client.requests.cancel(request.id);
    await expect(client.requests.renew(request.id, { holder: "a" })).rejects.toMatchObject({ code: "wrong-status" });
    expect((await client.subscriptions.get(id)).openRequest).toBeNull();
  });
});

test("a full request is confirmed when read, and cancelled when left", async () => {
  const { client, name } = await subscribed(3);
  const selection = [{ field: "ID", option: "GE" as const, low: "2" }];
  expect(await idsFrom(client.full(name, { selection }))).toEqual([2, 3]);
  for await (const _ of client.full(name, small)) break;
  expect((await client.requests.list({ datasource: name })).items).toMatchObject([
    { status: "cancelled" },
    { status: "confirmed" },
  ]);
});
