import { z } from "zod";
import { rangeOptions } from "../../model/selection.ts";

const bound = z.union([z.string(), z.number(), z.null()]);

const range = z.strictObject({
  field: z.string(),
  sign: z.enum(["I", "E"]).optional().describe("Include, the default, or exclude."),
  option: z.enum(rangeOptions).optional().describe("EQ by default."),
  low: bound,
  high: bound.optional().describe("For BT and NB."),
});

export const selection = z.union([z.array(range), z.strictObject({ anyOf: z.array(z.array(range)) })]).meta({
  id: "Selection",
  description: "Within a field a row must match some include and no exclude. Fields combine with AND.",
  example: [{ field: "ERDAT", option: "BT", low: "2027-01-01", high: "2027-01-31" }],
});

export const shownSelection = z.union([selection, z.string().describe("An OData $filter.")]).nullable();

export const fieldList = z.array(z.string()).describe("The fields to deliver. The key is always among them.");

export type Selection = z.input<typeof selection>;
