import { type Codec, LongNumber, ShortDecimal, tooManyDigits, ValueError } from "./codec.ts";
import type { AbapType, Field } from "./field.ts";
import { decimalCodec, floatCodec, integerCodec } from "./number-codecs.ts";
import { numcCodec, rawCodec, textCodec } from "./text-codecs.ts";
import { dateCodec, timeCodec, timestampCodec } from "./time-codecs.ts";

const codecs: Record<AbapType, (field: Field) => Codec> = {
  CHAR: textCodec,
  STRING: textCodec,
  CUKY: textCodec,
  UNIT: textCodec,
  LANG: textCodec,
  CLNT: textCodec,
  NUMC: numcCodec,
  DATS: dateCodec,
  TIMS: timeCodec,
  DEC: decimalCodec,
  CURR: decimalCodec,
  QUAN: decimalCodec,
  INT1: integerCodec,
  INT2: integerCodec,
  INT4: integerCodec,
  INT8: integerCodec,
  FLTP: floatCodec,
  TIMESTAMP: timestampCodec,
  TIMESTAMPL: timestampCodec,
  RAW: rawCodec,
};

/** Gives a value's canonical spelling, or throws a ValueError. Null and the empty text give the initial value. */
export type ValueReader = (value: unknown) => string;

export function valueReader(field: Field): ValueReader {
  const { initial, fromText, fromNumber } = codecs[field.type](field);
  return (value) => {
    if (typeof value === "string") return value === "" ? initial : fromText(value);
    if (value === null) return initial;
    if (typeof value === "number" && fromNumber) return fromNumber(value);
    if (value instanceof ShortDecimal) return fromText(value.text);
    if (value instanceof LongNumber) {
      if (field.type === "FLTP") return fromText(value.text);
      throw new ValueError(tooManyDigits);
    }
    const kind = Array.isArray(value) ? "a list" : typeof value === "object" ? "an object" : `a ${typeof value}`;
    throw new ValueError(`is ${kind}, which a ${field.type} field cannot hold; send a string`);
  };
}

/** See `Codec.verbatim`. */
export function verbatimPattern(field: Field): string | undefined {
  return codecs[field.type](field).verbatim;
}
