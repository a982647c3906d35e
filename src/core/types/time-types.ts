import { requireDecimals, secondsOf, timeAt, timeOfDay } from "./calendar.ts";
import { ValueError } from "./codec.ts";
import { type EdmMapping, edmString, parquetText, stringTraits, type TypeDescriptor } from "./descriptor.ts";
import type { TypedField } from "./field.ts";
import { abapReading, comparesAs, type PostgresMapping, plainText } from "./postgres-mapping.ts";
import { either, moments } from "./samples.ts";

/** A time or time stamp has up to this many decimals, unless its field states fewer. It drops trailing zeros. */
export const microseconds = 6;

type Precise = { decimals?: number | undefined };

export function hasDecimalsOf(field: Precise, other: Precise): boolean {
  return (field.decimals ?? microseconds) >= (other.decimals ?? microseconds);
}

export const secondTraits = {
  decimals: { most: microseconds },
  holds: (field, was) => field.type === was.type && hasDecimalsOf(field, was),
} satisfies Partial<TypeDescriptor>;

export function fractionPattern({ decimals = microseconds }: TypedField): string {
  return decimals === 0 ? "" : `(?:\\.\\d{0,${decimals - 1}}[1-9])?`;
}

export function timeColumnType(name: "time" | "timestamp", decimals: number | undefined, zoned: boolean): string {
  return `${name}${decimals === undefined ? "" : `(${decimals})`} ${zoned ? "with" : "without"} time zone`;
}

export function roundsSeconds(field: TypedField, columnType: string): boolean {
  const decimals = /^time(?:stamp)?\((\d)\)/.exec(columnType)?.[1];
  return decimals !== undefined && !hasDecimalsOf({ decimals: Number(decimals) }, field);
}

/** SAP ends a day's last shift at 24:00:00. */
const timsPattern = `${timeOfDay}|24:00:00`;
const canonicalTims = new RegExp(`^(?:${timsPattern})$`);

function readTims(text: string): string {
  if (canonicalTims.test(text)) return text;
  const time = text
    .trim()
    .replace(/^0?$/, "000000")
    .replace(/^(\d\d)(\d\d)(\d\d)$/, "$1:$2:$3");
  if (!canonicalTims.test(time)) throw new ValueError("is not a time of day such as 08:05:09 or 080509");
  return time;
}

/** A time of day in whole seconds. */
export const TIMS: TypeDescriptor = {
  ...stringTraits,
  codec: () => ({
    initial: "00:00:00",
    verbatim: timsPattern,
    fromText: readTims,
    // A number below 100000 is refused: it might be hours and minutes, or have lost its leading zeros.
    fromNumber: (value) => readTims(String(value)),
  }),
  edm: () => [edmTime(0)],
  postgres: {
    propose: null,
    reading: (_, column) => abapReading(column),
    comparison: (_, { family }) => (family === "time" ? comparesAs("time") : undefined),
    family: "time",
    targetType: () => "time without time zone",
    rounds: () => false,
    inputPrefix: "",
  },
  // Spark refuses Parquet's type for a time of day, and pyarrow reads 24:00:00 in it as midnight.
  parquet: () => parquetText,
  file: { notation: "time", keepsBlanks: false, width: () => 6 },
  sample: moments(11, 19, () => ["00:00:00", "23:59:59", "00:00:01"]),
};

const anyTime =
  /^(\d\d:[0-5]\d(?::[0-5]\d)?|\d\d[0-5]\d[0-5]\d)(?:(?<=\d{4}|:.*:\d\d)\.(\d{1,9}))?(Z|[+-](?:0\d|1[0-5])(?::?[0-5]\d){0,2})?$/;

function readTime(text: string, { decimals = microseconds }: TypedField, zoned: boolean): string {
  const [, time, written = "", offset] = anyTime.exec(text.trim()) ?? [];
  const fraction = written.replace(/0+$/, "");
  if (time === undefined || zoned !== (offset !== undefined) || secondsOf(time) + Number(`0.${fraction}`) > 86_400) {
    throw new ValueError(`is not a time of day such as 08:05:09.5${zoned ? "+01" : ""}`);
  }
  requireDecimals(fraction, decimals, "the field");
  const whole = time.startsWith("24") ? "24:00:00" : timeAt(secondsOf(time));
  return `${whole}${fraction && "."}${fraction}${offset === undefined ? "" : formatOffset(secondsOf(offset))}`;
}

function formatOffset(seconds: number): string {
  return `${seconds < 0 ? "-" : "+"}${timeAt(Math.abs(seconds)).replace(/(?<=\d)(?::00)+$/, "")}`;
}

function microsecondsOf(time: string): number {
  return secondsOf(time.slice(0, 8)) * 1e6 + Number((/\.(\d+)/.exec(time)?.[1] ?? "").padEnd(microseconds, "0"));
}

function postgresTime(own: "time" | "timetz"): PostgresMapping {
  return {
    propose: ({ family, decimals }) => (family === own ? { decimals } : undefined),
    reading: (field, column) => ({
      convert: plainText(column),
      exact: column.family === own && hasDecimalsOf(field, column),
    }),
    comparison: (_, { family }) => (family === own ? comparesAs(own) : undefined),
    family: own,
    targetType: ({ decimals }) => timeColumnType("time", decimals, own === "timetz"),
    rounds: (field, columnType) =>
      roundsSeconds(field, columnType) || (own === "timetz" && columnType.endsWith("without time zone")),
    inputPrefix: "",
  };
}

const awkwardTimes = ({ decimals = microseconds }: TypedField): string[] => [
  "00:00:00",
  "24:00:00",
  `23:59:59.${"9".repeat(decimals)}0`,
];

/** A time of day from 00:00:00 to 24:00:00, with the decimals that it needs. */
export const TIME: TypeDescriptor = {
  ...stringTraits,
  decimals: secondTraits.decimals,
  codec: (field) => ({
    initial: "00:00:00",
    verbatim: timeOfDay + fractionPattern(field),
    fromText: (text) => readTime(text, field, false),
  }),
  holds: (field, was) => was.type === "TIMS" || secondTraits.holds(field, was),
  edm: ({ decimals = microseconds }) => [edmTime(decimals)],
  postgres: postgresTime("time"),
  file: { ...stringTraits.file, notation: "time" },
  sample: moments(11, 19, awkwardTimes),
};

const offsetOf = (time: string): number => secondsOf(time.slice(time.search(/[+-]/)));
const inUtc = (time: string): number => microsecondsOf(time) - offsetOf(time) * 1e6;

/** A time of day with its offset from UTC. OData has no such type, so there it is text. */
export const TIMETZ: TypeDescriptor = {
  ...stringTraits,
  decimals: secondTraits.decimals,
  codec: (field) => ({ initial: "00:00:00+00", fromText: (text) => readTime(text, field, true) }),
  compare: (left, right) => inUtc(left) - inUtc(right) || offsetOf(right) - offsetOf(left),
  holds: secondTraits.holds,
  edm: () => [
    {
      ...edmString({}),
      bound: ({ kind, value }, read) => (kind === "string" ? { value: read(value) } : undefined),
      example: "'08:05:09+01'",
    },
  ],
  postgres: postgresTime("timetz"),
  sample: either(
    (field, random) => `${TIME.sample.varied(field, random)}+01`,
    (field) => awkwardTimes(field).map((time) => `${time}-09:30`),
  ),
};

export const isAboveZero = (digits = ""): boolean => /[1-9]/.test(digits);

function edmTime(decimals: number): EdmMapping {
  return {
    type: "Time",
    facets: { Precision: decimals },
    shape: "time",
    text: (value) => `PT${value.replace(":", "H").replace(":", "M")}S`,
    bound({ kind, value }, read) {
      const match = kind === "time" && /^PT(?=.)(?:(\d\d?)H)?(?:(\d\d?)M)?(?:(\d\d?)(?:\.(\d+))?S)?$/.exec(value);
      if (!match) return undefined;
      const time = match.slice(1, 4).map((part = "") => part.padStart(2, "0"));
      const kept = match[4]?.slice(0, decimals);
      return { value: read(time.join(":") + (kept ? `.${kept}` : "")), isPast: isAboveZero(match[4]?.slice(decimals)) };
    },
    example: "time'PT08H05M09S'",
  };
}
