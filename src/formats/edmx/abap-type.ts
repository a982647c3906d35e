import type { FieldInput } from "../../model/definition.ts";
import type { EdmxProperty } from "./read-edmx.ts";

type Typed = Pick<FieldInput, "type" | "length" | "decimals">;

const mostDigits = 37;

const plainTypes = new Map<string, Typed>([
  ["Edm.Boolean", { type: "CHAR", length: 1 }],
  ["Edm.Byte", { type: "INT1" }],
  ["Edm.SByte", { type: "INT2" }],
  ["Edm.Int16", { type: "INT2" }],
  ["Edm.Int32", { type: "INT4" }],
  ["Edm.Int64", { type: "INT8" }],
  ["Edm.Single", { type: "FLTP" }],
  ["Edm.Double", { type: "FLTP" }],
  ["Edm.DateTime", { type: "DATS" }],
  ["Edm.Time", { type: "TIMS" }],
  ["Edm.Guid", { type: "RAW", length: 16 }],
]);

/** The ABAP type that holds a property's values, or else why there is none. `unit` is the property that it is counted in. */
export function abapTypeOf(property: EdmxProperty, unit: EdmxProperty | undefined): Typed | { problem: string } {
  const edmType = property.Type ?? "no type";
  const facet = (name: keyof EdmxProperty): number | undefined => Number(property[name]) || undefined;
  const length = facet("MaxLength");
  switch (edmType) {
    case "Edm.String":
      return textType(length, property.semantics ?? property["display-format"]);
    case "Edm.Binary":
      return { type: "RAW", length };
    case "Edm.DateTimeOffset":
      return { type: facet("Precision") ? "TIMESTAMPL" : "TIMESTAMP" };
    case "Edm.Decimal": {
      const digits = facet("Precision") ?? mostDigits;
      if (digits > mostDigits)
        return { problem: `is Edm.Decimal with ${digits} digits, and the limit is ${mostDigits}` };
      const amount = unit?.semantics === "currency-code" ? "CURR" : "QUAN";
      return { type: unit ? amount : "DEC", length: digits, decimals: facet("Scale") ?? 0 };
    }
    default:
      return plainTypes.get(edmType) ?? { problem: `has ${edmType.slice(0, 200)}, which maps to no ABAP type` };
  }
}

function textType(length: number | undefined, meaning: string | undefined): Typed {
  if (length === undefined || length > 30_000) return { type: "STRING" };
  if (meaning === "currency-code" && length <= 5) return { type: "CUKY", length };
  if (meaning === "unit-of-measure" && length <= 3) return { type: "UNIT", length };
  return { type: meaning === "NonNegative" && length <= 255 ? "NUMC" : "CHAR", length };
}
