import { type Codec, exactDigits, ValueError } from "./codec.ts";
import type { Field } from "./field.ts";
import { escapedCharacters } from "./line.ts";

const onlyDigits = /^\d+$/;
const blank = 0x20;

export function textCodec({ length = Number.POSITIVE_INFINITY, conversion }: Field): Codec {
  const fromText = (input: string): string => {
    let end = input.length;
    while (input.charCodeAt(end - 1) === blank) end--;
    const text = end === input.length ? input : input.slice(0, end);
    if (conversion === "ALPHA" && onlyDigits.test(text)) return padDigits(text, length);
    if (text.length > length && countCharacters(text) > length) {
      throw new ValueError(`is too long: ${countCharacters(text)} characters, and the field holds ${length}`);
    }
    return text;
  };
  const character = `[^${escapedCharacters}]`;
  const notShortDigits = conversion === "ALPHA" && length > 1 ? `(?!\\d{1,${length - 1}}(?!${character}))` : "";
  const verbatim = `(?! )${notShortDigits}${character}{0,${Number.isFinite(length) ? length : ""}}(?<! )`;
  return { initial: "", verbatim, fromText, fromNumber: (value) => fromText(wholeDigits(value)) };
}

export function numcCodec({ length = 0 }: Field): Codec {
  const fromText = (text: string): string => {
    if (onlyDigits.test(text)) return padDigits(text, length);
    const trimmed = text.trim();
    if (trimmed !== "" && !onlyDigits.test(trimmed)) throw new ValueError("must be digits only");
    return padDigits(trimmed, length);
  };
  return {
    initial: "0".repeat(length),
    verbatim: `\\d{${length}}`,
    fromText,
    fromNumber: (value) => fromText(wholeDigits(value)),
  };
}

export function rawCodec({ length = Number.POSITIVE_INFINITY }: Field): Codec {
  return {
    initial: "",
    verbatim: `(?:[\\dA-F]{2}){0,${Math.min(length, 64)}}`,
    fromText(text) {
      if (text.length % 2 === 1 || /[^\da-f]/i.test(text))
        throw new ValueError("must be hex, two digits for each byte");
      if (text.length > length * 2) {
        throw new ValueError(`is too long: ${text.length / 2} bytes, and the field holds ${length}`);
      }
      return text.toUpperCase();
    },
  };
}

function padDigits(digits: string, length: number): string {
  if (digits.length <= length) return digits.padStart(length, "0");
  if (/[1-9]/.test(digits.slice(0, -length))) {
    throw new ValueError(`is too long: ${digits.length} digits, and the field holds ${length}`);
  }
  return digits.slice(-length);
}

/** As text, 1.10 and 1.1 differ, and a JSON number has forgotten which one was written. */
function wholeDigits(value: number): string {
  if (!Number.isSafeInteger(value)) throw new ValueError("must be text; send it as a string");
  return exactDigits(value);
}

function countCharacters(text: string): number {
  return text.length - (text.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0);
}
