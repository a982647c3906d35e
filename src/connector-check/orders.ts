import type { DefinitionInput } from "../client/types.ts";

export type Fields = NonNullable<DefinitionInput["fields"]>;

/** Every scenario serves the same names and fields, so that a connector can be configured for them once. */
export const orders = { name: "ZCHECK", service: "Z_ZCHECK_SRV", entitySet: "EntityOfZCHECK" };

export const orderFields: Fields = [
  { name: "DOCID", type: "CHAR", length: 12, key: true, label: "Document" },
  { name: "POSNR", type: "NUMC", length: 6, key: true, label: "Item" },
  { name: "ARKTX", type: "CHAR", length: 40, label: "Description" },
  { name: "ERDAT", type: "DATS", label: "Created on" },
  { name: "ERZET", type: "TIMS", label: "Created at" },
  { name: "KWMENG", type: "INT4", keyFigure: true, label: "Quantity" },
  { name: "NETWR", type: "CURR", length: 23, decimals: 2, unitField: "WAERK", label: "Net value" },
  { name: "WAERK", type: "CUKY", label: "Currency" },
];

export const addedField: Fields[number] = { name: "WERKS", type: "CHAR", length: 4, label: "Plant" };
