import { OdpError } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { NotJson, NumberText, readJsonNumber } from "../../types/codec.ts";
import { unescapeText } from "../../types/line.ts";

const [quote, comma, slash, backslash, letterU] = [0x22, 0x2c, 0x2f, 0x5c, 0x75];
const [openingBracket, closingBracket, openingBrace, closingBrace] = [0x5b, 0x5d, 0x7b, 0x7d];
const tableOf = (test: (byte: number) => boolean): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(test(byte)));
const inString = tableOf((byte) => byte >= 0x20 && byte !== quote && byte !== backslash);
const inBareValue = tableOf((byte) => /[\w.+-]/.test(String.fromCharCode(byte)));
const jsonNumber = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
const withDecimals = /^-?(?:0|[1-9]\d*)\.\d+$/;

/** A float holds this many digits exactly. */
export const shortNumber = 15;

export function skipSpace(bytes: Buffer, from: number, limit = bytes.length): number {
  let at = from;
  while (at < limit && (bytes[at] === 0x20 || bytes[at] === 0x0a || bytes[at] === 0x0d || bytes[at] === 0x09)) at++;
  return at;
}

/** The place of the quote that closes the string whose text starts at `from`. If a quote is not there, it is broken. */
export function endOfString(bytes: Buffer, from: number): number {
  for (let at = from; ; at += 2) {
    while (inString[bytes[at]!] === 1) at++;
    if (bytes[at] !== backslash || bytes[at + 1]! < 0x20) return at;
  }
}

/** The fewest bytes that the inside of a string can take in a line, which has no escape that it does not need. */
export function fewestBytes(bytes: Buffer, start: number, end: number): number {
  let saved = 0;
  for (let at = start; at < end; at++) {
    if (bytes[at] === backslash) saved += bytes[++at] === letterU ? 5 : bytes[at] === slash ? 1 : 0;
  }
  return end - start - saved;
}

export function endOfBareValue(bytes: Buffer, from: number): number {
  let at = from;
  while (inBareValue[bytes[at]!] === 1) at++;
  return at;
}

/** Reads the text between a string's quotes. Gives undefined for a bad escape. */
export function readString(escaped: string): string | undefined {
  try {
    return unescapeText(escaped);
  } catch {
    return undefined;
  }
}

/** Reads a value without quotes other than null. Gives undefined if JSON has no such value. */
export function readBareValue(token: string, asWritten: boolean): unknown {
  if (asWritten && (token.length > shortNumber ? jsonNumber : withDecimals).test(token)) return new NumberText(token);
  if (jsonNumber.test(token)) return readJsonNumber(token);
  if (token === "true" || token === "false") return token === "true";
  return /^(?:NaN|-?Infinity)$/.test(token) ? new NotJson(token) : undefined;
}

/**
 * Finds the comma or bracket that follows the JSON value at `from`, or else the end of the text.
 * It refuses what JSON.parse should not see: three bytes of text can become a hundred of memory.
 */
export function endOfJsonValue(bytes: Buffer, from: number, subject: string): number {
  let [depth, values] = [0, 0];
  for (let at = from; at < bytes.length; at++) {
    const code = bytes[at];
    if (code === quote) {
      for (at++; at < bytes.length && bytes[at] !== quote; at++) if (bytes[at] === backslash) at++;
    } else if (code === closingBracket || code === closingBrace) {
      if (depth-- === 0) return at;
    } else if (code === comma || code === openingBracket || code === openingBrace) {
      if (code === comma && depth === 0) return at;
      if (code !== comma && ++depth > limits.jsonDepth) {
        throw new OdpError("limit-exceeded", `${subject} is nested deeper than the limit of ${limits.jsonDepth}.`);
      }
      if (++values > limits.jsonValues) {
        throw new OdpError("limit-exceeded", `${subject} holds more than the limit of ${limits.jsonValues} values.`);
      }
    }
  }
  return bytes.length;
}
