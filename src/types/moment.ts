import { dayAt, daySeconds, daysSince1970, secondsOf, timeAt } from "./calendar.ts";
import { ValueError } from "./codec.ts";
import type { Scale } from "./descriptor.ts";

/** A date or a time stamp. The seconds of the infinities are infinite. */
export interface Moment {
  /** Whole seconds since 1970. */
  seconds: number;
  /** The decimals of the second, without trailing zeros. */
  fraction: string;
  /** Whether the text named a zone. If so, `seconds` is in UTC. */
  zoned?: boolean;
}

const iso =
  /^(\d{4,7})-(\d\d)-(\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:(?<=:.*:\d\d)\.(\d{1,9}))?(Z|[+-]\d\d(?::?[0-5]\d){0,2})?)?( BC)?$/;
const packed = /^(\d{4})(\d\d)(\d\d)(?:(\d{6})(?:\.(\d{1,9}))?)?$/;
const validTime = /^(?:[01]\d|2[0-3])(?::?[0-5]\d)+$/;

/** Reads ISO 8601, Postgres's output or SAP's digits. Gives nothing for a text that is none of them. */
export function parseMoment(text: string): Moment | undefined {
  if (/^[+-]?infinity$/i.test(text)) return { seconds: text.startsWith("-") ? -Infinity : Infinity, fraction: "" };
  const [, written, month, day, time = "0000", fraction = "", offset, era] = iso.exec(text) ?? packed.exec(text) ?? [];
  if (written === undefined) return undefined;
  const days = daysSince1970(era ? 1 - Number(written) : Number(written), Number(month), Number(day));
  const found = dayAt(days);
  if (Number(written) === 0 || found.month !== Number(month) || found.day !== Number(day)) {
    throw new ValueError("is not a date: there is no such day");
  }
  if (!validTime.test(time)) throw new ValueError("is not a time of day such as 08:05:09 or 080509");
  const seconds = days * daySeconds + secondsOf(time) - secondsOf(offset ?? "");
  return { seconds, fraction: fraction.replace(/0+$/, ""), zoned: offset !== undefined };
}

/** `ending` says what follows the date: nothing, the time, or the time and a Z. The era comes last, as in Postgres. */
export function formatMoment({ seconds, fraction }: Moment, ending: "date" | "time" | "Z"): string {
  if (!Number.isFinite(seconds)) return seconds < 0 ? "-infinity" : "infinity";
  const days = Math.floor(seconds / daySeconds);
  const { year, month, day } = dayAt(days);
  const pad = (number: number, width: number): string => String(number).padStart(width, "0");
  const date = `${pad(year > 0 ? year : 1 - year, 4)}-${pad(month, 2)}-${pad(day, 2)}`;
  const time = ending === "date" ? "" : `T${timeAt(seconds - days * daySeconds)}${fraction && "."}${fraction}`;
  return `${date}${time}${ending === "Z" ? "Z" : ""}${year > 0 ? "" : " BC"}`;
}

const firstSecond = daysSince1970(1, 1, 1) * daySeconds;
const lastSecond = daysSince1970(10_000, 1, 1) * daySeconds - 1;

export function hasFourDigitYear({ seconds }: Moment): boolean {
  return seconds >= firstSecond && seconds <= lastSecond;
}

/** As in SAP, the first and the last moment of the years 1 to 9999 stand for all before and after. */
export function withinFourDigitYears(moment: Moment, decimals: number): Moment {
  if (hasFourDigitYear(moment)) return moment;
  return moment.seconds < 0
    ? { seconds: firstSecond, fraction: "" }
    : { seconds: lastSecond, fraction: "9".repeat(decimals) };
}

export function timeScale(stepSeconds: number, format: (moment: Moment) => string): Scale {
  return {
    stepSeconds,
    stepOf: (value) => BigInt(Math.floor(withinFourDigitYears(parseMoment(value)!, 0).seconds / stepSeconds)),
    valueAt: (step) => format(withinFourDigitYears({ seconds: Number(step) * stepSeconds, fraction: "" }, 0)),
  };
}

export function requireDecimals(fraction: string, decimals: number, holder: string): void {
  if (fraction.length <= decimals) return;
  throw new ValueError(`has more decimals of a second than the ${decimals} that ${holder} holds; nothing is rounded`);
}
