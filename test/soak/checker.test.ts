import { describe, expect, it } from "vitest";
import { freshName, useProvider } from "../support/provider.ts";
import { Checker, Violation } from "./checker.ts";
import { definition, dice, Ledger } from "./ledger.ts";
import { Pair, PairChecker } from "./pair.ts";

const api = useProvider();

async function check(plant) {
  const name = freshName();
  await api.define(name, definition);
  const ledgers = [0, 1].map((producer) => new Ledger(producer, dice(producer)));
  const post = async (ledger, size) => {
    const { tsn } = await api.post(name, ledger.nextPost(size));
    ledger.acknowledged.set(ledger.entries.length - 1, tsn);
  };
  await post(ledgers[0], 2000);
  const subscription = await api.subscribe(name, { selection: ["EU", "ALL"].map((low) => ({ field: "REGION", low })) });
  const init = await api.pull(subscription);
  await post(ledgers[0], 200);
  await post(ledgers[1], 200);
  const delta = await api.pull(subscription);

  plant({ init, delta });
  const checker = new Checker("BW", ledgers, "EU");
  checker.init(init);
  checker.delta(delta);
  checker.finish();
  return checker.rows;
}

describe("the soak's checker", () => {
  it("accepts what was really delivered", async () => {
    expect(await check(() => {})).toBeGreaterThan(500);
  });

  it.each([
    ["a loss", ({ delta }) => delta.splice(20, 1)],
    ["a loss at the very end", ({ delta }) => delta.pop()],
    ["a loss in the init", ({ init }) => init.pop()],
    ["a duplicate", ({ delta }) => delta.splice(20, 0, delta[20])],
    ["a duplicate at the very end", ({ delta }) => delta.push(delta.at(-1))],
    ["a duplicate in the init", ({ init }) => init.push(init[5])],
    ["two swapped rows", ({ delta }) => delta.splice(20, 2, delta[21], delta[20])],
    ["two swapped posts", ({ delta }) => delta.sort((left, right) => right.PRODUCER - left.PRODUCER)],
    ["a changed value", ({ delta }) => delta[20].AMOUNT++],
  ])("catches %s", async (_fault, plant) => {
    await expect(check(plant)).rejects.toThrow(Violation);
  });
});

describe("the soak's checker of composite requests", () => {
  /** One post goes into the inits and two into the deltas. */
  async function checkPair(plant) {
    const pair = new Pair([freshName(), freshName()], 1);
    for (const name of pair.names) await api.define(name, definition);
    const subscriptions = await Promise.all(pair.names.map(async (name) => (await api.subscribe(name)).id));
    const post = (producer) => pair.post(producer, 5, (body) => api.ok("POST", "/v1/changes", body));
    const pull = async () => {
      const composite = await api.ok("POST", "/v1/composite-requests", { subscriptions });
      const members = await Promise.all(
        composite.requests.map(async (member) => ({ ...member, rows: await api.fetch(member) })),
      );
      await api.confirm(composite);
      return members;
    };
    await post(0);
    const composites = [await pull()];
    await post(0);
    await post(1);
    composites.push(await pull(), await pull());

    plant(composites);
    const checker = new PairChecker("BW", pair);
    for (const members of composites) checker.composite(members);
    checker.finish();
  }

  it("accepts what was really delivered", () => expect(checkPair(() => {})).resolves.toBeUndefined());

  // No row is lost or reordered here. Some only come one composite request late.
  it.each([
    ["one member's share of a post", -6],
    ["the end of a post", -1],
  ])("catches half a transaction, when %s comes late", async (_fault, rows) => {
    const plant = ([, delta, next]) => next[1].rows.push(...delta[1].rows.splice(rows));
    await expect(checkPair(plant)).rejects.toThrow(/half a transaction/);
  });
});
