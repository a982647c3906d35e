import {
  compareMoments,
  formatMoment,
  hasFourDigitYear,
  type Moment,
  parseMoment,
  requireDecimals,
  requireYears,
  timeOfDay,
  usualDay,
  withinFourDigitYears,
} from "./calendar.ts";
import { type Codec, exactDigits, ValueError } from "./codec.ts";
import { timeScale } from "./date-types.ts";
import { compareDecimals, plainDecimal } from "./decimal.ts";
import {
  type Bound,
  type EdmLiteral,
  type EdmMapping,
  parquetText,
  stringTraits,
  type TypeDescriptor,
} from "./descriptor.ts";
import type { TypedField } from "./field.ts";
import { abapReading, comparesAs, type PostgresMapping, plainText } from "./postgres-mapping.ts";
import { moments } from "./samples.ts";
import {
  fractionPattern,
  hasDecimalsOf,
  isAboveZero,
  microseconds,
  roundsSeconds,
  secondTraits,
  timeColumnType,
} from "./time-types.ts";

function formatAbapTimestamp({ seconds, fraction }: Moment, decimals: number): string {
  return formatMoment({ seconds, fraction: fraction.padEnd(decimals, "0") }, "Z");
}

function abapTimestampCodec(type: string, decimals: number): Codec {
  const inUtc = new RegExp(`^(${usualDay})[T ](${timeOfDay})(?:\\.(\\d{0,${decimals}})(?<!\\.))?(?:Z|\\+00)?$`);
  const fromText = (input: string): string => {
    const [, date, time, fraction = ""] = inUtc.exec(input) ?? [];
    if (date) return decimals === 0 ? `${date}T${time}Z` : `${date}T${time}.${fraction.padEnd(decimals, "0")}Z`;
    const text = input.trim();
    if (/^0*(?:\.0*)?$/.test(text)) return "";
    const moment = /^\d{14}|[T ]\d\d:\d\d:/.test(text) ? parseMoment(text) : undefined;
    if (!moment) throw new ValueError("is not a time stamp such as 2027-01-04T10:15:00Z or 20270104101500");
    requireDecimals(moment.fraction, decimals, type);
    if (!hasFourDigitYear(moment)) throw new ValueError("is not a time between the years 1 and 9999 in UTC");
    return formatAbapTimestamp(moment, decimals);
  };
  const verbatim = `${usualDay}T${timeOfDay}${decimals === 0 ? "" : `\\.\\d{${decimals}}`}Z|`;
  return { initial: "", verbatim, fromText, fromNumber: (value) => fromText(exactDigits(value)) };
}

/** Postgres would round a seventh decimal. */
const fitsMicroseconds = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6}0*)?Z$/;

const abapTimestampComparison: PostgresMapping["comparison"] = (_, { family }) => {
  // Tables copied from SAP keep time stamps as numbers.
  if (family === "integer" || family === "numeric") {
    return {
      by: "value",
      operand: (column) => `nullif(${column}, 0)`,
      bound: (text) => ({ text: text.replace(/[-T:Z]/g, ""), type: "numeric" }),
    };
  }
  if (family !== "timestamp" && family !== "timestamptz") return undefined;
  // Without a cast the bound takes the column's type, so a time stamp without a zone counts as UTC here too.
  return {
    by: "value",
    operand: (column) => column,
    bound: (text) => (fitsMicroseconds.test(text) ? { text } : undefined),
  };
};

function abapTimestamp(decimals: number, awkward: string[]): TypeDescriptor {
  return {
    ...stringTraits,
    codec: ({ type }) => abapTimestampCodec(type, decimals),
    initialIsNull: true,
    scale: () => timeScale(1, (moment) => formatAbapTimestamp(moment, decimals)),
    daySpan(_, day) {
      const [first, last] = day.utcSeconds();
      return [`${first}Z`, `${last}${decimals === 0 ? "" : ".9999999"}Z`];
    },
    edm: () => [edmPacked(decimals), edmTimestamp("DateTimeOffset", decimals), edmTimestamp("DateTime", decimals)],
    postgres: {
      propose: null,
      reading: (_, column) => abapReading(column),
      comparison: abapTimestampComparison,
      family: "timestamptz",
      // Postgres would round away the seventh decimal. As ISO text it still sorts and casts.
      targetType: () => (decimals === 0 ? "timestamp with time zone" : "text"),
      rounds: (_, columnType) => columnType === "date" || (decimals === 0 ? /^time\b/ : /^time/).test(columnType),
      inputPrefix: "",
    },
    file: { notation: "timestamp", keepsBlanks: false, width: () => (decimals === 0 ? 14 : undefined) },
    sample: moments(0, 19, () => awkward),
  };
}

/** An instant in whole seconds. */
export const TIMESTAMP: TypeDescriptor = {
  ...abapTimestamp(0, ["", "9999-12-31T23:59:59Z", "1969-12-31T23:59:59Z"]),
  parquet: () => ({
    element: {
      type: "INT64",
      converted_type: "TIMESTAMP_MILLIS",
      logical_type: { type: "TIMESTAMP", isAdjustedToUTC: true, unit: "MILLIS" },
    },
    convert: (time) => BigInt(Date.parse(time)),
  }),
};

/** An instant with seven decimals. Parquet's nanoseconds end in the year 2262 and its microseconds would round. */
export const TIMESTAMPL: TypeDescriptor = {
  ...abapTimestamp(7, ["", "9999-12-31T23:59:59.9999999Z", "2026-01-01T00:00:00.0000001Z"]),
  decimals: "ignored",
  parquet: () => parquetText,
};

/** OData's JSON counts in milliseconds. */
const edmDecimals = 3;
const lastMicrosecond = 2n ** 63n - 1n;

function sqlTimestamp(zoned: boolean): TypeDescriptor {
  const [zone, ending, family] = zoned ? (["Z", "Z", "timestamptz"] as const) : (["", "time", "timestamp"] as const);
  const read = (text: string, decimals = microseconds): string => {
    const moment = parseMoment(text.trim());
    if (!moment) throw new ValueError(`is not a time stamp such as 2027-01-04T10:15:00${zone}`);
    if (!zoned && moment.offset) throw new ValueError("has a zone, which DATETIME does not hold; use TIMESTAMPTZ");
    requireDecimals(moment.fraction, decimals, "the field");
    return formatMoment(requireYears(moment, 294_276), ending);
  };
  const fromOutput = (text: string): string => {
    if (text[4] !== "-" || text.endsWith("C") || (zoned && !text.endsWith("+00"))) return read(text);
    return `${text.slice(0, 10)}T${zoned ? text.slice(11, -3) : text.slice(11)}${zone}`;
  };
  const lastFraction = ({ decimals = microseconds }: TypedField): string =>
    decimals > 0 ? `.${"9".repeat(decimals)}` : "";

  return {
    ...stringTraits,
    decimals: secondTraits.decimals,
    codec(field) {
      const verbatim = `${usualDay}T${timeOfDay}${fractionPattern(field)}${zone}`;
      const canonical = new RegExp(`^${verbatim}$`);
      const fromText = (text: string): string => (canonical.test(text) ? text : read(text, field.decimals));
      return { initial: `0001-01-01T00:00:00${zone}`, verbatim, fromText };
    },
    compare: compareMoments,
    holds: secondTraits.holds,
    scale: () => timeScale(1, (moment) => formatMoment(moment, ending)),
    daySpan(field, day) {
      const [first, last] = zoned ? day.utcSeconds() : [`${day.date}T00:00:00`, `${day.date}T23:59:59`];
      return [first + zone, last + lastFraction(field) + zone];
    },
    edm({ decimals = microseconds }) {
      const packed = edmPacked(decimals);
      const [own, other] = zoned
        ? (["DateTimeOffset", "DateTime"] as const)
        : (["DateTime", "DateTimeOffset"] as const);
      const named = [edmTimestamp(own, decimals), edmTimestamp(other, decimals)] as const;
      return decimals > edmDecimals ? [packed, ...named] : [...named, packed];
    },
    postgres: {
      propose: (column) => (column.family === family ? { decimals: column.decimals } : undefined),
      reading: (field, column) =>
        column.family === family
          ? { convert: fromOutput, exact: hasDecimalsOf(field, column) }
          : { convert: plainText(column) },
      comparison: (_, column) => (column.family === family ? comparesAs(family) : undefined),
      family,
      targetType: ({ decimals }) => timeColumnType("timestamp", decimals, zoned),
      rounds: (field, columnType) => roundsSeconds(field, columnType) || /^(?:date|time)\b/.test(columnType),
      inputPrefix: "",
    },
    parquet: () => ({
      element: {
        type: "INT64",
        converted_type: "TIMESTAMP_MICROS",
        logical_type: { type: "TIMESTAMP", isAdjustedToUTC: zoned, unit: "MICROS" },
      },
      convert: microsecondsSince1970,
    }),
    file: { ...stringTraits.file, notation: "timestamp" },
    sample: moments(0, 19, (field) => [
      `9999-12-31T23:59:59${lastFraction(field)}`,
      "1969-12-31T23:59:59",
      "-infinity",
    ]),
  };
}

/** 64 bits end in the year 294247. What lies beyond is stored as infinity is. */
function microsecondsSince1970(value: string): bigint {
  const count = ({ seconds, fraction }: { seconds: number; fraction: string }): bigint =>
    BigInt(seconds) * 1_000_000n + BigInt(fraction.padEnd(microseconds, "0"));
  const moment = parseMoment(value)!;
  const exact = Number.isFinite(moment.seconds) ? count(moment) : lastMicrosecond;
  return exact < lastMicrosecond ? exact : count(withinFourDigitYears(moment, microseconds));
}

/** A date and time without a zone, over Postgres's whole range. */
export const DATETIME = sqlTimestamp(false);

/** An instant, delivered in UTC. */
export const TIMESTAMPTZ = sqlTimestamp(true);

/** A time stamp as the number that ABAP stores, which is how SAP's ODP services deliver it. */
function edmPacked(decimals: number): EdmMapping {
  const scale = decimals === 0 ? 0 : 7;
  return {
    type: "Decimal",
    facets: { Precision: scale === 0 ? 15 : 21, Scale: scale },
    shape: "packed",
    initial: (0).toFixed(scale),
    text(value) {
      const { seconds, fraction } = withinFourDigitYears(parseMoment(value)!, decimals);
      const whole = formatMoment({ seconds, fraction: "" }, "time").replace(/^0+|\D/g, "");
      return scale === 0 ? whole : `${whole}.${fraction.padEnd(scale, "0")}`;
    },
    bound: (literal, read) => timestampBound(literal, read, decimals),
    example: "20270104101500M",
  };
}

function edmTimestamp(type: "DateTime" | "DateTimeOffset", decimals: number): EdmMapping {
  const ending = type === "DateTime" ? "time" : "Z";
  return {
    type,
    facets: { Precision: decimals },
    text: (value) => formatMoment(withinFourDigitYears(parseMoment(value)!, decimals), ending),
    bound: (literal, read) => timestampBound(literal, read, decimals),
    example: type === "DateTime" ? "datetime'2027-01-04T10:15:00'" : "datetimeoffset'2027-01-04T10:15:00Z'",
  };
}

/** Takes SAP's digits as well as a date and time. */
function timestampBound(
  { kind, value }: EdmLiteral,
  read: (text: string) => string,
  decimals: number,
): Bound | undefined {
  const moment = kind === "datetime" ? parseMoment(value) : undefined;
  if (!moment && kind !== "number") return undefined;
  const number = plainDecimal(moment ? formatMoment(moment, "time").replace(/[-T:]/g, "") : value);
  // A row of nines is a common upper bound.
  const isPastAll = compareDecimals(number, "99991231235960") >= 0;
  const [whole = "", fraction = ""] = (isPastAll ? "99991231235959.99999999" : number).split(".");
  return {
    value: read(`${whole.padStart(14, "0")}.${fraction.slice(0, decimals)}0`),
    isPast: isAboveZero(fraction.slice(decimals)),
  };
}
