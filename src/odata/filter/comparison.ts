import type { Column } from "../../model/datasource.ts";
import { OdpError } from "../../model/errors.ts";
import type { Comparison, Predicate } from "../../model/predicate.ts";
import { ValueError } from "../../types/codec.ts";
import { compareDecimals } from "../../types/decimal.ts";
import { isNumeric } from "../../types/field.ts";
import { plainDecimal } from "../../types/number-codecs.ts";
import { valueReader } from "../../types/value-reader.ts";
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

/** A literal in its field's spelling. */
interface Bound {
  value: string;
  /** The literal lies between `value` and the next that the field can hold, as noon does for a date. */
  isPast?: boolean;
}

/** Compares a property with a literal. Sources that select for themselves get only dates and times that exist. */
export function comparison(property: FieldProperty, op: Comparison | "eq", literal: Literal): Predicate {
  const field = property.column.name;
  const { value, isPast } = boundOf(property, literal);
  if (op === "eq") return { op: "in", field, values: isPast ? [] : [value] };
  return { op: isPast ? (op.startsWith("l") ? "le" : "gt") : op, field, value };
}

function boundOf({ name, type, column }: FieldProperty, literal: Literal): Bound {
  try {
    const bound = read(column, type, literal);
    if (bound) return bound;
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
  }
  const example = isTimestamp(column) ? "20270104101500M" : examples[type];
  const detail = `${literal.text.slice(0, 200)} is no value for ${name}, which is Edm.${type}. Write one like ${example}.`;
  throw new OdpError("invalid-selection", detail);
}

function read(column: Column, type: EdmType, { kind, value }: Literal): Bound | undefined {
  switch (kind) {
    case "null":
      return { value: column.initial };
    case "string":
      return type === "String" ? fitted(column, value) : undefined;
    case "boolean":
      return column.type === "CHAR" && column.length === 1 ? { value: value === "true" ? "X" : "" } : undefined;
    case "binary":
      return column.type === "RAW" ? { value: column.read(value.replaceAll("-", "")) } : undefined;
    case "number":
      if (isTimestamp(column)) return fromPacked(column, plainDecimal(value));
      return isNumeric(column) ? fitted(column, plainDecimal(value)) : undefined;
    case "time":
      return type === "Time" ? fromDuration(column, value) : undefined;
    case "datetime": {
      const instant = readInstant(value.replace(/^(\d{4}-\d\d-\d\dT\d\d:\d\d)(?!:)/, "$1:00"));
      if (isTimestamp(column)) return fromPacked(column, plainDecimal(instant.replace(/[-T:Z]/g, "")));
      return column.type === "DATS"
        ? { value: instant.slice(0, 10), isPast: isAboveZero(instant.slice(10)) }
        : undefined;
    }
  }
}

const isTimestamp = ({ type }: Column): boolean => type === "TIMESTAMP" || type === "TIMESTAMPL";
const isAboveZero = (digits = ""): boolean => /[1-9]/.test(digits);

/** Text and numbers that the field cannot hold equal no stored value, and sort where they belong as they are. */
function fitted(column: Column, text: string): Bound {
  try {
    return { value: column.read(text) };
  } catch (error) {
    if (error instanceof ValueError) return { value: text };
    throw error;
  }
}

function fromPacked(column: Column, number: string): Bound {
  // A row of nines is a common upper bound.
  const isPastAll = compareDecimals(number, "99991231235960") >= 0;
  const [whole = "", fraction = ""] = (isPastAll ? "99991231235959.99999999" : number).split(".");
  const decimals = column.type === "TIMESTAMPL" ? 7 : 0;
  const value = column.read(`${whole.padStart(14, "0")}.${fraction.slice(0, decimals)}0`);
  return { value, isPast: isAboveZero(fraction.slice(decimals)) };
}

function fromDuration(column: Column, duration: string): Bound | undefined {
  const match = /^PT(?=.)(?:(\d\d?)H)?(?:(\d\d?)M)?(?:(\d\d?)(?:\.(\d+))?S)?$/.exec(duration);
  if (!match) return undefined;
  const time = match.slice(1, 4).map((part = "") => part.padStart(2, "0"));
  return { value: column.read(time.join(":")), isPast: isAboveZero(match[4]) };
}
