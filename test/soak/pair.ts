import { setTimeout } from "node:timers/promises";
import type { Json } from "../support/provider.ts";
import { Checker, type Delivered, Violation } from "./checker.ts";
import { dice, Ledger } from "./ledger.ts";
import type { RetryingClient } from "./retrying-client.ts";

/** Two DataSources that get every post together, and the ledgers of their two producers. */
export class Pair {
  readonly names: string[];
  readonly ledgers: Ledger[][];

  constructor(names: string[], seed: number) {
    this.names = names;
    this.ledgers = names.map((_, at) =>
      [0, 1].map((producer) => new Ledger(producer, dice(seed * 1000 + at * 10 + producer))),
    );
  }

  /** `send` posts the body to /v1/changes. */
  async post(producer: number, size: number, send: (body: object, key: string) => Promise<Json>) {
    const own = this.ledgers.map((ledgers) => ledgers[producer]!);
    const body = Object.fromEntries(this.names.map((name, at) => [name, own[at]!.nextPost(size + at)]));
    const results = await send(body, `${producer}-${own[0]!.entries.length}`);
    for (const [at, ledger] of own.entries()) {
      const { tsn, unchanged } = results[this.names[at]!];
      if (unchanged > 0)
        throw new Violation(`A post of producer ${producer} to several DataSources was applied twice.`);
      ledger.acknowledged.set(ledger.entries.length - 1, tsn);
    }
  }
}

/** Checks each member like an ordinary request. After each composite request, both must have had the same posts. */
export class PairChecker {
  readonly name: string;
  readonly #checkers: Checker[];

  constructor(name: string, pair: Pair) {
    this.name = name;
    this.#checkers = pair.ledgers.map((ledgers) => new Checker(name, ledgers));
  }

  composite(members: { mode: "init" | "delta"; rows: Delivered[] }[]) {
    for (const [at, { mode, rows }] of members.entries()) this.#checkers[at]![mode](rows);
    const [left, right] = this.#checkers.map((checker) => checker.postsSeen());
    if (left!.includes(undefined) || `${left}` !== `${right}`) {
      throw new Violation(
        `${this.name} has the posts [${left}] of one DataSource and [${right}] of the other: half a transaction`,
      );
    }
  }

  finish() {
    for (const checker of this.#checkers) checker.finish();
  }
}

export async function followPair(
  api: RetryingClient,
  pair: Pair,
  checker: PairChecker,
  allAcknowledged: () => boolean,
) {
  const post = (path: string, body?: object) => api.call({ method: "POST", path, body });
  const subscriptions: number[] = [];
  for (const datasource of pair.names)
    subscriptions.push((await post("/v1/subscriptions", { datasource, subscriber: checker.name })).id);
  for (;;) {
    const last = allAcknowledged();
    let composite = await post("/v1/composite-requests", { subscriptions, wait: last ? 0 : 1 });
    while (composite.status === "running") composite = await api.call({ path: `${composite.links.self}?wait=5` });
    if (composite.status === "failed") continue;
    if (composite.rows === 0 && last) return checker.finish();
    if (composite.rows === 0) continue;
    const members = [];
    for (const { mode, links } of composite.requests)
      members.push({ mode, rows: (await api.call({ path: links.rows })).rows });
    checker.composite(members);
    await post(composite.links.confirm);
    await setTimeout(100);
  }
}
