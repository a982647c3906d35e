import { type Api, freshName, type Json } from "../support/provider.ts";

export const fields = [
  { name: "ID", type: "INT4", key: true },
  { name: "AREA", type: "CHAR", length: 4 },
  { name: "AMOUNT", type: "CURR", length: 7, decimals: 0 },
];

export const queued = { kind: "push", update: "queued" };

export async function define(api: Api, definition: object) {
  const name = freshName();
  await api.define(name, { fields, ...definition });
  return name;
}

export const numbered = (count: number, values: (id: number) => object = () => ({})) =>
  Array.from({ length: count }, (_, index) => ({ ID: index + 1, ...values(index + 1) }));

export const ids = (rows: Json[]) => rows.map(({ ID }) => ID).sort((left, right) => left - right);

export const waiting = async (api: Api, name: string) => (await api.get(`/v1/queues/${name}`)).waitingPostings;

/** Posts each key once a round, with the round as its amount. */
export async function postRounds(api: Api, name: string, keys: number, rounds: number[]) {
  for (const round of rounds)
    await api.post(
      name,
      numbered(keys, () => ({ AMOUNT: round })),
    );
}

/** The distinct sequences of amounts that the keys went through, and how many keys went through each. */
export function histories(rows: Json[]) {
  const byKey = new Map();
  for (const { ID, AMOUNT } of rows) byKey.set(ID, `${byKey.get(ID) ?? ""} ${AMOUNT}`.trim());
  const found: Record<string, number> = {};
  for (const history of byKey.values()) found[history] = (found[history] ?? 0) + 1;
  return found;
}

export class MovableClock {
  #ahead = 0;
  now = () => new Date(Date.now() + this.#ahead);

  advance(hours: number) {
    this.#ahead += hours * 3_600_000;
  }
}
