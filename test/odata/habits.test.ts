import { expect, test } from "vitest";
import { type Json, useProvider } from "../support/provider.ts";
import { Gateway, items, tokenOf, tracked } from "./gateway.ts";
import { all, linkOf, parseXml, propertiesOf } from "./xml.ts";

const provider = useProvider();

/** How a connector differs from one that follows `__next` and `__delta` and sends Prefer only at first. */
interface Habit {
  start?(gateway: Gateway): string | Promise<string>;
  firstHeaders?: Record<string, string>;
  laterHeaders?: Record<string, string>;
  /** Changes each address before it is called. */
  rewrite?(address: string): string;
  nextDelta?(delta: string, gateway: Gateway): string | Promise<string>;
  /** It gets all changes since the initial load each time. */
  rereads?: boolean;
}

const paged = { prefer: "odata.maxpagesize=2" };
const byToken = (format: (set: string, token: string) => string): Habit => ({
  nextDelta: (delta, { set }) => format(set, tokenOf(delta)),
  laterHeaders: paged,
});
const fromList = (choose: (links: Json[]) => Json): Habit => ({
  nextDelta: async (_, gateway) => `${choose(await gateway.deltaLinks()).ChangesAfter.__deferred.uri}?$format=json`,
  laterHeaders: paged,
});
const createdAt = (link: Json) => Number(/\d+/.exec(link.CreatedAt));

async function discover(gateway: Gateway, catalog: string) {
  const { results } = await gateway.json(`/sap/opu/odata/${catalog};v=2/ServiceCollection?$expand=EntitySets`);
  const service = results.find((row: Json) => row.ID === `Z_${gateway.name}_SRV_0001`);
  const set = service.EntitySets.results.find((row: Json) => row.ID === gateway.set.toUpperCase());
  return `${service.ServiceUrl}/${set.Description}?$format=json`;
}

const habits: Record<string, Habit> = {
  "sends no Prefer and no cookie after its first call": {},
  "asks for JSON by Accept, on its first call only": {
    start: ({ set }) => set,
    firstHeaders: { ...tracked(2), accept: "application/json" },
  },
  "reads Atom": { start: ({ set }) => set },
  "sends track-changes on every call": { laterHeaders: tracked(2) },
  "puts the page size first, without a space": { firstHeaders: { prefer: "odata.maxpagesize=2,odata.track-changes" } },
  "writes the namespace SAP": {
    start: ({ root, set }) => `${root.replace("odata/sap", "odata/SAP")}${set}?$format=json`,
  },
  "cuts the token from the end of the delta link": {
    nextDelta: (delta, { set }) => `${set}?$format=json&!deltatoken=${delta.slice(-27)}`,
    laterHeaders: paged,
  },
  "sends the token without quotes": byToken((set, token) => `${set}?$format=json&!deltatoken=${token}`),
  "percent-encodes the token's mark and quotes": byToken(
    (set, token) => `${set}?%21deltatoken=%27${token}%27&%24format=json`,
  ),
  "builds the address of ChangesAfter": byToken((set, token) => `DeltaLinksOf${set}('${token}')/ChangesAfter`),
  "percent-encodes its parentheses": byToken((set, token) => `DeltaLinksOf${set}%28%27${token}%27%29/ChangesAfter`),
  "starts the query with ?&": byToken((set, token) => `${set}?&!deltatoken='${token}'`),
  "puts a slash before the query": { rewrite: (address) => address.replace("?", "/?") },
  "writes !skiptoken": { rewrite: (address) => address.replace("$skiptoken", "!skiptoken") },
  "adds sap-client, sap-language and options of its own": {
    rewrite: (address) => `${address}&sap-client=100&sap-language=EN&job=7`,
  },
  "takes the last row of DeltaLinksOf": fromList((links) => links.at(-1)),
  "takes the newest CreatedAt": fromList((links) => links.reduce((a, b) => (createdAt(b) > createdAt(a) ? b : a))),
  "takes the row with IsInitialLoad": {
    ...fromList((links) => links.find((link) => link.IsInitialLoad)),
    rereads: true,
  },
  "builds its address from the catalog": { start: (gateway) => discover(gateway, "IWFND/CATALOGSERVICE") },
  "asks the V4 catalog first": {
    async start(gateway) {
      const groups = await gateway.call(
        "/sap/opu/odata4/iwfnd/config/default/iwfnd/catalog/0002/ServiceGroups?$expand=DefaultSystem",
      );
      expect(groups.body.value).toEqual([]);
      return discover(gateway, "iwfnd/catalogservice");
    },
  },
};

/** Fetches one page per scheduled run, and keeps nothing between runs but its rows and one link. */
class Connector {
  readonly rows = new Map<number, Json>();
  readonly pageSizes: number[] = [];
  /** Changes that did not fit what it had: a sign of a lost or doubled row. */
  readonly misfits: Json[] = [];
  next: string | undefined;
  delta: string | undefined;
  readonly gateway: Gateway;
  readonly habit: Habit;

  constructor(gateway: Gateway, habit: Habit) {
    this.gateway = gateway;
    this.habit = habit;
  }

  async run() {
    const { gateway, habit } = this;
    const {
      start = ({ set }) => `${set}?$format=json`,
      nextDelta = (delta) => delta,
      rewrite = (address) => address,
    } = habit;
    const address = this.next ?? (await (this.delta ? nextDelta(this.delta, gateway) : start(gateway)));
    const headers = this.pageSizes.length === 0 ? (habit.firstHeaders ?? tracked(2)) : habit.laterHeaders;
    const { status, body } = await gateway.call(rewrite(address), headers);
    expect(status, address).toBe(200);
    const page = typeof body === "string" ? fromAtom(body) : body.d;
    for (const row of page.results) this.#apply(row);
    this.pageSizes.push(page.results.length);
    this.next = page.__next;
    this.delta = page.__delta ?? this.delta;
  }

  #apply({ ID, NAME, AMOUNT, ODQ_CHANGEMODE: mode }: Json) {
    const key = Number(ID);
    if (this.rows.has(key) === (mode === "C")) this.misfits.push({ ID, mode });
    if (mode === "D") this.rows.delete(key);
    else this.rows.set(key, { ID: key, NAME, AMOUNT });
  }
}

function fromAtom(xml: string) {
  const feed = parseXml(xml);
  return {
    results: all(feed, "entry").map(propertiesOf),
    __next: linkOf(feed, "next"),
    __delta: linkOf(feed, "delta"),
  };
}

let outcome: Promise<{ connectors: Map<string, Connector>; state: Json[] }> | undefined;

/** All connectors read one source, each as its own user, so that they share the restarts. */
async function replicate() {
  const source = await Gateway.define(provider, items(5));
  const connectors = new Map(
    Object.entries(habits).map(([name, habit], place) => [
      name,
      new Connector(new Gateway(provider, source.name, `user${place}`), habit),
    ]),
  );
  const failures = new Map<Connector, unknown>();
  const runAll = (some: Connector[]) =>
    Promise.all(some.map((one) => one.run().catch((error) => failures.set(one, error))));
  for (let round = 1; round <= 5; round++) {
    await runAll([...connectors.values()]);
    await source.post([
      { ID: 5, AMOUNT: `${round}.50` },
      ...items(1, 5 + round),
      ...(round % 2 ? [{ ID: (round + 1) / 2, ODQ_CHANGEMODE: "D" }] : []),
    ]);
    await provider.restart();
  }
  const unfinished = () => [...connectors.values()].filter((one) => one.next && !failures.has(one));
  while (unfinished().length > 0) await runAll(unfinished());
  await runAll([...connectors.values()]);
  while (unfinished().length > 0) await runAll(unfinished());
  for (const [connector, error] of failures) connector.misfits.push(error);
  return { connectors, state: await provider.state(source.name) };
}

test.each(Object.keys(habits))(
  "a connector that %s ends with the source's state, through changes and restarts",
  async (name) => {
    outcome ??= replicate();
    const { connectors, state } = await outcome;
    const { rows, misfits, pageSizes, habit } = connectors.get(name)!;
    expect(misfits.filter((misfit) => !habit.rereads || misfit instanceof Error)).toEqual([]);
    expect(rows).toEqual(new Map(state.map((row) => [row.ID, row])));
    expect(Math.max(...pageSizes)).toBe(2);
  },
);
