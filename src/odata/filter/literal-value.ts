import type { Column } from "../../model/datasource.ts";
import { OdpError } from "../../model/errors.ts";
import { ValueError } from "../../model/values/codec.ts";
import { plainDecimal } from "../../model/values/number-codecs.ts";
import { valueReader } from "../../model/values/value-reader.ts";
import type { EdmType, FieldProperty } from "../entity-type.ts";
import type { Literal } from "./scanner.ts";

const examples: Record<EdmType, string> = {
  String: "'text'",
  Boolean: "true",
  DateTime: "datetime'2027-01-04T00:00:00'",
  Time: "time'PT08H05M09S'",
  Decimal: "8.50M",
  Int32: "42",
  Int64: "42L",
  Double: "1.5d",
};

const readInstant = valueReader({
  name: "",
  type: "TIMESTAMPL",
  key: false,
  keyFigure: false,
  selectable: true,
  transfer: true,
});

/**
 * Spells a literal as the property's field would. One that the field cannot hold, such as noon for a date,
 * gets a spelling that equals no stored value and still sorts where it belongs.
 */
export function literalValue({ name, type, column }: FieldProperty, literal: Literal): string {
  try {
    const value = spell(column, type, literal);
    if (value !== undefined) return value;
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
  }
  const detail = `${literal.text.slice(0, 200)} is no value for ${name}, which is Edm.${type}. Write one like ${examples[type]}.`;
  throw new OdpError("invalid-selection", detail);
}

function spell(column: Column, type: EdmType, { kind, value }: Literal): string | undefined {
  const isTimestamp = column.type === "TIMESTAMP" || column.type === "TIMESTAMPL";
  switch (kind) {
    case "null":
      return column.initial;
    case "string":
      return type === "String" ? fitted(column, value) : undefined;
    case "boolean":
      return column.type === "CHAR" && column.length === 1 ? (value === "true" ? "X" : "") : undefined;
    case "binary":
      return column.type === "RAW" ? column.read(value.replaceAll("-", "")) : undefined;
    case "number":
      if (isTimestamp) return fromPacked(column, plainDecimal(value));
      return ["Decimal", "Int32", "Int64", "Double"].includes(type) ? fitted(column, plainDecimal(value)) : undefined;
    case "time":
      return type === "Time" ? fromDuration(column, value) : undefined;
    case "datetime": {
      const instant = readInstant(value.replace(/^(\d{4}-\d\d-\d\dT\d\d:\d\d)(?!:)/, "$1:00"));
      if (isTimestamp) return fromPacked(column, plainDecimal(instant.replace(/[-T:Z]/g, "")));
      return column.type === "DATS" ? instant.replace("T00:00:00.0000000Z", "") : undefined;
    }
  }
}

function fitted(column: Column, text: string): string {
  try {
    return column.read(text);
  } catch (error) {
    if (error instanceof ValueError) return text;
    throw error;
  }
}

/** Sorts right after the value that it follows. */
const aLittleMore = (rest: string): string => (/[1-9]/.test(rest) ? "~" : "");

/** The number need not be a time: 99999999999999 is a common upper bound. */
function fromPacked({ type }: Column, number: string): string | undefined {
  const [, whole, fraction = ""] = /^(\d{1,15})(?:\.(\d+))?$/.exec(number) ?? [];
  if (whole === undefined) return undefined;
  if (whole.length > 14) return "~";
  if (number === "0") return "";
  const decimals = type === "TIMESTAMPL" ? 7 : 0;
  const seconds = whole.padStart(14, "0").replace(/(....)(..)(..)(..)(..)(..)/, "$1-$2-$3T$4:$5:$6");
  const kept = decimals > 0 ? `.${fraction.slice(0, decimals).padEnd(decimals, "0")}` : "";
  return `${seconds}${kept}Z${aLittleMore(fraction.slice(decimals))}`;
}

function fromDuration(column: Column, duration: string): string | undefined {
  const match = /^PT(?=.)(?:(\d\d?)H)?(?:(\d\d?)M)?(?:(\d\d?)(?:\.(\d+))?S)?$/.exec(duration);
  if (!match) return undefined;
  const time = match.slice(1, 4).map((part = "") => part.padStart(2, "0"));
  return column.read(time.join(":")) + aLittleMore(match[4] ?? "");
}
