import { type Codec, exactDigits, ValueError } from "./codec.ts";
import type { Field } from "./field.ts";

// Every year has these days, so only 29 February needs a calendar.
const usualDay = String.raw`(?!0000)\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)`;
const timeOfDay = String.raw`(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d`;
const surelyADay = new RegExp(`^${usualDay}$`);
const anyDate = /^(\d{4})(-?)(\d\d)\2(\d\d)$/;
const canonicalTime = new RegExp(`^${timeOfDay}$`);
const isoTimestamp = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d(?::?\d\d)?)?$/;
const sapTimestamp = /^(\d{8})(\d{6})(?:\.(\d{1,9}))?$/;

function readDate(text: string): string {
  const dashed = text.length === 8 ? `${text.slice(0, 4)}-${text.slice(4, 6)}-${text.slice(6)}` : text;
  if (surelyADay.test(dashed)) return dashed;
  if (/^(?:0{8}|0000-00-00)?$/.test(text.trim())) return "";
  const [, year, , month, day] = anyDate.exec(text.trim()) ?? [];
  if (year === undefined) throw new ValueError("is not a date such as 2027-01-04 or 20270104");
  const date = `${year}-${month}-${day}`;
  if (!surelyADay.test(date) && (year === "0000" || new Date(date).getUTCDate() !== Number(day))) {
    throw new ValueError("is not a date: there is no such day");
  }
  return date;
}

function readTime(text: string): string {
  if (canonicalTime.test(text)) return text;
  const time = (text.trim() || "000000").replace(/^(\d\d)(\d\d)(\d\d)$/, "$1:$2:$3");
  if (!canonicalTime.test(time)) throw new ValueError("is not a time of day such as 08:05:09 or 080509");
  return time;
}

export function dateCodec(): Codec {
  return {
    initial: "",
    verbatim: `${usualDay}|`,
    fromText: readDate,
    fromNumber: (value) => readDate(value === 0 ? "" : String(value)),
  };
}

export function timeCodec(): Codec {
  return { initial: "00:00:00", verbatim: timeOfDay, fromText: readTime };
}

export function timestampCodec({ type }: Field): Codec {
  const decimals = type === "TIMESTAMPL" ? 7 : 0;
  const fromText = (input: string): string => {
    const text = input.trim();
    if (/^0*(?:\.0*)?$/.test(text)) return "";
    const [, date, time = "", fraction = "", offset = "Z"] = isoTimestamp.exec(text) ?? sapTimestamp.exec(text) ?? [];
    if (date === undefined) throw new ValueError("is not a time stamp such as 2027-01-04T10:15:00Z or 20270104101500");
    if (/[1-9]/.test(fraction.slice(decimals))) {
      throw new ValueError(`has more decimals of a second than the ${decimals} that ${type} holds; nothing is rounded`);
    }
    const seconds = toUtc(readDate(date), readTime(time), offset);
    return decimals === 0 ? `${seconds}Z` : `${seconds}.${fraction.slice(0, decimals).padEnd(decimals, "0")}Z`;
  };
  const verbatim = `${usualDay}T${timeOfDay}${decimals === 0 ? "" : `\\.\\d{${decimals}}`}Z|`;
  return { initial: "", verbatim, fromText, fromNumber: (value) => fromText(exactDigits(value)) };
}

function toUtc(date: string, time: string, offset: string): string {
  if (date === "") throw new ValueError("has a time but no date");
  if (offset === "Z") return `${date}T${time}`;
  const minutes = offset.length > 3 ? offset.slice(-2) : "00";
  const instant = new Date(`${date}T${time}${offset.slice(0, 3)}:${minutes}`);
  const year = instant.getUTCFullYear();
  if (!(year >= 1 && year <= 9999)) throw new ValueError("is not a time between the years 1 and 9999 in UTC");
  return instant.toISOString().slice(0, 19);
}
