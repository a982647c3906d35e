import type { Column } from "../../model/datasource.ts";
import { todayIn } from "../../model/dynamic-date.ts";
import { fromScaled, toScaled } from "../../types/decimal.ts";
import { isNumeric } from "../../types/field.ts";

/** Lays the values of a delta field on whole steps: seconds, days or numbers. */
interface DeltaScale {
  /** Rounds down. */
  stepOf(value: string): bigint;
  valueAt(step: bigint): string;
  /** Only time has these. */
  time?: { stepSeconds: number; now(instant: Date, timeZone: string): bigint };
}

const earliest = Date.parse("0001-01-01");

/** Gives nothing for a field that cannot carry a delta. */
export function deltaScale(column: Column): DeltaScale | undefined {
  const { type, length = 0, decimals = 0 } = column;
  if (type === "DATS") return timeScale(86_400, (iso) => iso.slice(0, 10), todayIn);
  if (type.startsWith("TIMESTAMP")) return timeScale(1, column.read, (instant) => instant.toISOString());
  if (type === "NUMC")
    return { stepOf: BigInt, valueAt: (step) => String(step < 0n ? 0n : step).padStart(length, "0") };
  if (!isNumeric(column) || type === "FLTP") return undefined;
  const unit = 10n ** BigInt(decimals);
  return {
    stepOf(value) {
      const scaled = toScaled(value);
      return (scaled < 0n ? scaled - unit + 1n : scaled) / unit;
    },
    valueAt: (step) => fromScaled(step * unit, decimals),
  };
}

function timeScale(
  stepSeconds: number,
  format: (iso: string) => string,
  present: (instant: Date, timeZone: string) => string,
): DeltaScale {
  const stepOf = (value: string): bigint => BigInt(Math.floor(Date.parse(value) / 1000 / stepSeconds));
  return {
    stepOf,
    valueAt: (step) => format(new Date(Math.max(Number(step) * stepSeconds * 1000, earliest)).toISOString()),
    time: { stepSeconds, now: (instant, timeZone) => stepOf(present(instant, timeZone)) },
  };
}
