import type { RowLayout } from "../../lines/line-renderer.ts";
import type { EdmType, Property } from "../entity-type.ts";
import {
  dateBetween,
  duration,
  jsonDate,
  mayNeedXmlEscape,
  needsPercent,
  packedTimestamp,
  uriText,
  xmlText,
} from "./converters.ts";
import { type EntrySpec, entryPieces, layoutOf, type Piece } from "./entry.ts";
import type { Wire } from "./format.ts";

const atomDate = dateBetween(">", "T00:00:00", ' m:null="true">');
const uriDate = dateBetween("datetime'", "T00%3A00%3A00'", "null");
const timestamps = { TIMESTAMP: packedTimestamp("0"), TIMESTAMPL: packedTimestamp("0.0000000") };

/** What stands before and after a value in a URI. */
const literalMarks: Partial<Record<EdmType, [string, string]>> = {
  String: ["'", "'"],
  Time: ["time'", "'"],
  Decimal: ["", "M"],
  Int64: ["", "L"],
  Double: ["", "d"],
};

/** How the one renderer spells a DataSource's rows as entries. */
export function rowLayout(wire: Wire, spec: Omit<EntrySpec, "literal" | "value">): RowLayout {
  return layoutOf(wire, entryPieces(wire, { ...spec, literal, value: wire.format === "json" ? jsonValue : atomValue }));
}

/** The spelling that JSON, Atom and URIs share. */
function bare(property: Property): Piece[] {
  if (!("column" in property)) return [property.ofImage];
  const { column } = property;
  if (column.type === "TIMS") return ["PT", { column, convert: duration }, "S"];
  return [{ column, convert: timestamps[column.type as keyof typeof timestamps] }];
}

function jsonValue(property: Property): Piece[] {
  if ("column" in property && property.type === "DateTime") return [{ column: property.column, convert: jsonDate }];
  return property.type === "Int32" ? bare(property) : ['"', ...bare(property), '"'];
}

function atomValue(property: Property): Piece[] {
  if ("column" in property) {
    const { column, type } = property;
    if (type === "DateTime") return [{ column, convert: atomDate }];
    if (type === "String") return [">", { column, convert: xmlText, convertOn: mayNeedXmlEscape }];
  }
  return [">", ...bare(property)];
}

function literal(property: Property): Piece[] {
  const [before, after] = literalMarks[property.type] ?? ["", ""];
  if ("column" in property) {
    const { column, type } = property;
    if (type === "DateTime") return [{ column, convert: uriDate }];
    if (type === "String" || type === "Double")
      return [before, { column, convert: uriText, convertOn: needsPercent }, after];
  }
  return [before, ...bare(property), after];
}
