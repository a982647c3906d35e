import { escapeXml } from "../../formats/xml/xml.ts";
import { type Converter, viaText } from "../../lines/line-renderer.ts";

const [zero, point, quote, backslash, percent] = [0x30, 0x2e, 0x27, 0x5c, 0x25];

/** Buffer's own write costs more than this loop for the few bytes of a value. */
function put(text: string, to: Buffer, at: number): number {
  for (let index = 0; index < text.length; index++) to[at++] = text.charCodeAt(index);
  return at;
}

function copy(from: Buffer, start: number, end: number, to: Buffer, at: number): number {
  while (start < end) to[at++] = from[start++]!;
  return at;
}

const twoDigits = (from: Buffer, at: number): number => (from[at]! - zero) * 10 + from[at + 1]! - zero;

/** A date between fixed texts, or another text for the initial date. */
export function dateBetween(before: string, after: string, initial: string): Converter {
  return (from, start, end, to, at) =>
    start === end ? put(initial, to, at) : put(after, to, copy(from, start, end, to, put(before, to, at)));
}

/** Years start in March here, which puts the leap day last. */
function daysSince1970(from: Buffer, start: number): number {
  const month = twoDigits(from, start + 5);
  const year = twoDigits(from, start) * 100 + twoDigits(from, start + 2) - (month < 3 ? 1 : 0);
  const leapDays = (year >> 2) - ((year / 100) | 0) + ((year / 400) | 0);
  const daysBeforeMonth = ((153 * ((month + 9) % 12) + 2) / 5) | 0;
  return year * 365 + leapDays + daysBeforeMonth + twoDigits(from, start + 8) - 719_469;
}

export const jsonDate: Converter = (from, start, end, to, at) => {
  if (start === end) return put("null", to, at);
  const days = daysSince1970(from, start);
  if (days === 0) return put('"/Date(0)/"', to, at);
  // A day is 864 times 100,000 ms.
  at = put(days < 0 ? '"/Date(-' : '"/Date(', to, at);
  return put('00000)/"', to, putDigits(Math.abs(days) * 864, to, at));
};

function putDigits(value: number, to: Buffer, at: number): number {
  for (let power = 1; power <= value; power *= 10) at++;
  for (let place = at, left = value >>> 0; left > 0; left = (left / 10) >>> 0) to[--place] = zero + (left % 10);
  return at;
}

/** 08:05:09 becomes 08H05M09. */
export const duration: Converter = (from, start, end, to, at) => {
  const after = copy(from, start, end, to, at);
  to[at + 2] = 0x48;
  to[at + 5] = 0x4d;
  return after;
};

/** An ISO time stamp as the number that ABAP stores. */
export function packedTimestamp(initial: string): Converter {
  return (from, start, end, to, at) => {
    if (start === end) return put(initial, to, at);
    while (from[start] === zero) start++;
    for (; start < end; start++) {
      const byte = from[start]!;
      if (byte === point || (byte >= zero && byte <= zero + 9)) to[at++] = byte;
    }
    return at;
  };
}

/** JSON's escapes start with a backslash, and U+FFFE and U+FFFF with the byte EF. */
export const mayNeedXmlEscape = (byte: number): boolean => "&<>\\\u00ef".includes(String.fromCharCode(byte));
export const xmlText = viaText(escapeXml);

const unreserved = Uint8Array.from({ length: 256 }, (_, byte) => Number(/[\w.~-]/.test(String.fromCharCode(byte))));
const hexDigits = Buffer.from("0123456789ABCDEF");

export const needsPercent = (byte: number): boolean => unreserved[byte] === 0;

function putPercentEncoded(from: Buffer, start: number, end: number, to: Buffer, at: number): number {
  for (; start < end; start++) {
    const byte = from[start]!;
    if (unreserved[byte] === 1) to[at++] = byte;
    else if (byte === quote) at = put("''", to, at);
    else {
      to[at++] = percent;
      to[at++] = hexDigits[byte >> 4]!;
      to[at++] = hexDigits[byte & 15]!;
    }
  }
  return at;
}

/** The inside of a string literal in a URI. */
export function encodeLiteral(text: string): string {
  const from = Buffer.from(text);
  const to = Buffer.allocUnsafe(from.length * 3);
  return to.toString("latin1", 0, putPercentEncoded(from, 0, from.length, to, 0));
}

const escapedUriText = viaText(encodeLiteral);

export const uriText: Converter = (from, start, end, to, at) => {
  for (let read = start; read < end; read++)
    if (from[read] === backslash) return escapedUriText(from, start, end, to, at);
  return putPercentEncoded(from, start, end, to, at);
};
