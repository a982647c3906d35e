import { isUtf8 } from "node:buffer";
import { setImmediate } from "node:timers/promises";
import type { DataSource } from "../model/datasource.ts";
import { OdpError } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import { type Posting, postingsPerBatch } from "../model/posting.ts";
import { rowTooLarge } from "../model/row-encoder.ts";
import { RowErrors } from "../model/row-errors.ts";
import { objectEncoder } from "./object-rows.ts";
import type { Payload } from "./payload.ts";
import { wholeLines } from "./whole-lines.ts";

/** Escapes and field names make a row's JSON larger than the row. */
const longestJsonLine = 8 * limits.rowBytes;

export async function parseJson(payload: Payload): Promise<unknown> {
  const pieces: Buffer[] = [];
  for await (const piece of payload.read()) pieces.push(piece);
  return parseText(decode(pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces)), "The body");
}

export async function* readJsonArray(payload: Payload, source: DataSource): AsyncGenerator<Posting[]> {
  const rows = await parseJson(payload);
  if (!Array.isArray(rows))
    throw new OdpError(
      "malformed-body",
      "The body must be a JSON array of rows: [{...}, {...}]. One object on each line is application/x-ndjson.",
    );
  const errors = new RowErrors("row");
  const encode = objectEncoder(source, errors);
  for (let start = 0; start < rows.length; start += postingsPerBatch) {
    if (start > 0) await setImmediate();
    const batch = rows.slice(start, start + postingsPerBatch).map((row, index) => encode(row, start + index + 1));
    if (!errors.any) yield batch as Posting[];
  }
  errors.throwIfAny();
}

export async function* readNdjson(payload: Payload, source: DataSource): AsyncGenerator<Posting[]> {
  const errors = new RowErrors("row");
  const encode = objectEncoder(source, errors);
  let at = 0;
  const refuseEndlessLine = (bytes: number): void => {
    if (bytes > longestJsonLine) throw new OdpError("limit-exceeded", `Row ${at + 1} ${rowTooLarge}.`);
  };
  for await (const piece of wholeLines(payload.read(), refuseEndlessLine)) {
    const batch: Posting[] = [];
    for (const text of decode(piece).slice(0, -1).split("\n")) {
      at++;
      if (text.trim() === "") continue;
      const posting = encode(parseText(text, `Row ${at}`), at);
      if (posting) batch.push(posting);
    }
    if (!errors.any) yield batch;
  }
  errors.throwIfAny();
}

function decode(bytes: Buffer): string {
  if (!isUtf8(bytes))
    throw new OdpError("malformed-body", "The body is not UTF-8, which JSON must be. Save it as UTF-8.");
  return new TextDecoder().decode(bytes);
}

function parseText(text: string, subject: string): unknown {
  try {
    const value = JSON.parse(text);
    return mayHoldLongNumber.test(text) ? JSON.parse(text.replace(stringOrNumber, markLongNumber)) : value;
  } catch (error) {
    throw new OdpError("malformed-body", `${subject} is not valid JSON: ${(error as Error).message}.`);
  }
}

const mayHoldLongNumber = /:\s*-?\d(?:[\d.]{15}|[\d.]*[eE]-\d{3})/;
const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?(\d[\d.]*)(?:[eE][+-]?\d+)?/g;

/** Once parsed, a number that lost its last digits cannot be told from a short one. So the text is looked at. */
function markLongNumber(token: string, mantissa: string | undefined): string {
  if (mantissa === undefined) return token;
  const digits = /[1-9](?:\d*[1-9])?/.exec(mantissa.replace(".", ""))?.[0].length ?? 0;
  const value = Number(token);
  const looksShort = Number(value.toPrecision(15)) === value;
  return looksShort && (digits > 15 || (digits > 0 && value === 0)) ? `{"longNumber":"${token}"}` : token;
}
