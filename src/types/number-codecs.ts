import { type Codec, exactDigits, ValueError } from "./codec.ts";
import type { Field } from "./field.ts";

export const integerRanges = {
  INT1: [0n, 255n],
  INT2: [-32_768n, 32_767n],
  INT4: [-2_147_483_648n, 2_147_483_647n],
  INT8: [-(2n ** 63n), 2n ** 63n - 1n],
} as const;

// SAP writes the minus last.
const anyNumber = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?(-?)$/;

interface Digits {
  sign: "" | "-";
  /** Without leading zeros. */
  whole: string;
  /** Without trailing zeros. */
  fraction: string;
}

function readDigits(input: string): Digits {
  const text = input.trim() || "0";
  const [, lead, whole = "", fraction = "", exponent = "0", trail] = anyNumber.exec(text) ?? [];
  const digits = whole + fraction;
  if (digits === "" || (lead && trail)) throw new ValueError("is not a number such as 1234.56");
  const point = whole.length + Number(exponent);
  const padded = point < 0 ? "0".repeat(-point) + digits : digits.padEnd(point, "0");
  const split = Math.max(point, 0);
  let end = padded.length;
  while (end > split && padded[end - 1] === "0") end--;
  return {
    sign: (lead === "-" || trail) && /[1-9]/.test(digits) ? "-" : "",
    whole: padded.slice(0, split).replace(/^0+/, ""),
    fraction: padded.slice(split, end),
  };
}

/** Any number in plain spelling, at the scale it needs, for comparing with a field's values. */
export function plainDecimal(text: string): string {
  const { sign, whole, fraction } = readDigits(text);
  return `${sign}${whole || "0"}${fraction && "."}${fraction}`;
}

export function decimalCodec({ length = 0, decimals = 0 }: Field): Codec {
  const wholeLength = length - decimals;
  const wholePart = wholeLength > 0 ? `(?:0|[1-9]\\d{0,${wholeLength - 1}})` : "0";
  const verbatim = `(?:-(?=[0.]*[1-9]))?${wholePart}${decimals > 0 ? `\\.\\d{${decimals}}` : ""}`;
  const canonical = new RegExp(`^${verbatim}$`);
  const zeros = "0".repeat(decimals);
  const fromText = (text: string): string => {
    if (canonical.test(text)) return text;
    const padded = text.includes(".") ? text + zeros.slice(text.length - text.indexOf(".") - 1) : `${text}.${zeros}`;
    if (canonical.test(padded)) return padded;
    const { sign, whole, fraction } = readDigits(text);
    if (fraction.length > decimals) {
      throw new ValueError(`has ${fraction.length} decimals, and the field holds ${decimals}; nothing is rounded`);
    }
    if (whole.length > wholeLength) {
      throw new ValueError(`is too large: ${whole.length} digits before the point, and the field holds ${wholeLength}`);
    }
    return `${sign}${whole || "0"}${decimals > 0 ? "." : ""}${fraction.padEnd(decimals, "0")}`;
  };
  return { initial: fromText("0"), verbatim, fromText, fromNumber: (value) => fromText(exactDigits(value)) };
}

export function integerCodec({ type }: Field): Codec {
  const [least, most] = integerRanges[type as keyof typeof integerRanges];
  const [safeLeast, safeMost] = [Math.max(Number(least), -1e15), Math.min(Number(most), 1e15)];
  const fits = (value: number): boolean => Number.isInteger(value) && value >= safeLeast && value <= safeMost;
  const verbatim = `0|${least < 0 ? "-?" : ""}[1-9]\\d{0,${String(most).length - 2}}`;
  const surelyFits = new RegExp(`^(?:${verbatim})$`);
  const fromText = (text: string): string => {
    if (surelyFits.test(text)) return text;
    const { sign, whole, fraction } = readDigits(text);
    if (fraction !== "") throw new ValueError("must be a whole number; nothing is rounded");
    const value = whole.length > 19 ? most + 1n : BigInt(sign + (whole || "0"));
    if (value < least || value > most) throw new ValueError(`is outside the range of ${type}, ${least} to ${most}`);
    return String(value);
  };
  return {
    initial: "0",
    verbatim,
    fromText,
    fromNumber: (value) => (fits(value) ? String(value) : fromText(exactDigits(value))),
  };
}

export function floatCodec(): Codec {
  const fromNumber = (value: number): string => {
    if (!Number.isFinite(value)) throw new ValueError("is outside the range of FLTP");
    return String(value);
  };
  return { initial: "0", fromNumber, fromText: (text) => fromNumber(Number(plainDecimal(text))) };
}
