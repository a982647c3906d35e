import { type Api, freshName, type Json } from "./provider.ts";

export const orderFields = [
  { name: "ID", type: "CHAR", length: 10, key: true },
  { name: "REGION", type: "CHAR", length: 4 },
  { name: "AMOUNT", type: "CURR", length: 15, decimals: 2 },
];

/** Defines a small DataSource of its own for one test, and gives its name. */
export async function defineOrders(api: Api, definition: object = {}) {
  const name = freshName();
  await api.define(name, { fields: orderFields, ...definition });
  return name;
}

export function orders(count: number, first = 0) {
  return Array.from({ length: count }, (_, index) => ({ ID: String(first + index).padStart(6, "0"), AMOUNT: "1.00" }));
}

/** Rows in short: `C/1 A EU 1.00`. */
export function brief(rows: Json[]) {
  return rows.map(({ ODQ_CHANGEMODE, ODQ_ENTITYCNTR, ...values }) =>
    [`${ODQ_CHANGEMODE}/${ODQ_ENTITYCNTR}`, ...Object.values(values)].join(" "),
  );
}

/** A clock that a test moves. */
export function movableClock(start = "2027-01-04T12:00:00Z") {
  let time = Date.parse(start);
  return { now: () => new Date(time), advanceHours: (hours: number) => (time += hours * 3_600_000) };
}
