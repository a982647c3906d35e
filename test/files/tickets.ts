import { readFileSync } from "node:fs";
import { expect } from "vitest";

export const ticketFile = (name) => readFileSync(new URL(`../fixtures/tickets/${name}`, import.meta.url));
export const tickets = JSON.parse(ticketFile("definition.json"));
export const expectedTickets = JSON.parse(ticketFile("expected.json"));

export const loadingFiles = [
  ["clean.csv", {}],
  ["german-excel.csv", {}],
  ["gui-tabs-utf16.txt", {}],
  ["gui-unconverted.txt", {}],
  ["labels-reordered.csv", {}],
  ["no-header.csv", {}],
  ["us-title-rows.csv", {}],
  ["windows-1252.csv", { encoding: "windows-1252" }],
];

export const refusedFiles = [
  ["windows-1252.csv", { detail: /"encoding"/ }],
  ["refuse-ambiguous-date.csv", { detail: /"dateFormat"/ }],
  [
    "refuse-bad-values.csv",
    {
      errors: [
        { line: 3, field: "SUBAREA" },
        { line: 4, field: "OPENED" },
      ],
    },
  ],
  ["refuse-cut-off.csv", { detail: /Line 4 is short/ }],
].map(([name, { detail = /./, ...problem }]) => [name, { detail: expect.stringMatching(detail), ...problem }]);
