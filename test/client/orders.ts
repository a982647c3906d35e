import type { DefinitionInput, OdpClient } from "../../src/client/client.ts";
import { freshName } from "../support/provider.ts";

export const orders: DefinitionInput = {
  fields: [
    { name: "ID", type: "NUMC", length: 6, key: true },
    { name: "TEXT", type: "STRING" },
    { name: "DAY", type: "DATS" },
    { name: "AMOUNT", type: "DEC", length: 31, decimals: 2, keyFigure: true },
  ],
};

export const someOrders = (count: number, from = 1) =>
  Array.from({ length: count }, (_, at) => ({ ID: String(from + at), TEXT: `order ${from + at}`, AMOUNT: "8.50" }));

export const idsOf = (rows: Record<string, unknown>[]) => rows.map(({ ID }) => Number(ID));

/** A DataSource of its own with some rows. */
export async function defineOrders(client: OdpClient, count: number, definition = orders) {
  const name = freshName();
  await client.datasources.define(name, definition);
  await client.changes.post(name, someOrders(count));
  return name;
}
