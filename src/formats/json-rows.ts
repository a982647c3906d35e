import { isUtf8 } from "node:buffer";
import { setImmediate } from "node:timers/promises";
import type { DataSource } from "../model/datasource.ts";
import { OdpError } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import { type Posting, postingsPerBatch } from "../model/posting.ts";
import { rowTooLarge } from "../model/row-encoder.ts";
import { RowErrors } from "../model/row-errors.ts";
import { JsonObjectScanner } from "./json-object-scanner.ts";
import { objectEncoder } from "./object-rows.ts";
import { type Payload, readWhole } from "./payload.ts";
import { wholeLines } from "./whole-lines.ts";

/** Escapes and field names make a row's JSON larger than the row. */
const longestJsonLine = 8 * limits.rowBytes;
const charactersPerBatch = 2 * 1024 * 1024;

export async function parseJson(payload: Payload): Promise<unknown> {
  return parseText(byteText(await readWhole(payload)), "The body");
}

export async function* readJsonArray(payload: Payload, source: DataSource): AsyncGenerator<Posting[]> {
  const text = byteText(await readWhole(payload));
  const errors = new RowErrors("row");
  const scanner = new JsonObjectScanner(source, errors);
  let at = skipSpace(text, 0);
  let [batch, batchStart, rows]: [Posting[], number, number] = [[], 0, 0];
  while (text[at] === (rows === 0 ? "[" : ",")) {
    const posting = scanner.read(text, skipSpace(text, at + 1), rows + 1);
    if (posting === null) break;
    if (posting) batch.push(posting);
    at = skipSpace(text, scanner.end);
    if (++rows % postingsPerBatch === 0 || at - batchStart > charactersPerBatch) {
      if (!errors.any) yield batch;
      [batch, batchStart] = [[], at];
      await setImmediate();
    }
  }
  if (rows === 0 || text[at] !== "]" || skipSpace(text, at + 1) < text.length) {
    batch = batch.concat(readOtherRows(text, rows, source, errors));
  }
  errors.throwIfAny();
  yield batch;
}

/** Whatever the scanner does not take is nearly always a mistake, which JSON.parse and the encoder then name. */
function readOtherRows(text: string, taken: number, source: DataSource, errors: RowErrors): Posting[] {
  const rows = parseText(text, "The body");
  if (!Array.isArray(rows)) {
    const detail =
      "The body must be a JSON array of rows: [{...}, {...}]. One object on each line is application/x-ndjson.";
    throw new OdpError("malformed-body", detail);
  }
  const encode = objectEncoder(source, errors);
  return rows.slice(taken).flatMap((row, index) => encode(row, taken + index + 1) ?? []);
}

export async function* readNdjson(payload: Payload, source: DataSource): AsyncGenerator<Posting[]> {
  const errors = new RowErrors("row");
  const [scanner, encodeOther] = [new JsonObjectScanner(source, errors), objectEncoder(source, errors)];
  let row = 0;
  const refuseEndlessLine = (bytes: number): void => {
    if (bytes > longestJsonLine) throw new OdpError("limit-exceeded", `Row ${row + 1} ${rowTooLarge}.`);
  };
  let [batch, bytes]: [Posting[], number] = [[], 0];
  for await (const piece of wholeLines(payload.read(), refuseEndlessLine)) {
    for (const line of byteText(piece).slice(0, -1).split("\n")) {
      row++;
      const start = skipSpace(line, 0);
      if (start === line.length) continue;
      let posting = scanner.read(line, start, row);
      if (posting === null || skipSpace(line, scanner.end) < line.length) {
        posting = encodeOther(parseText(line, `Row ${row}`), row);
      }
      if (posting) batch.push(posting);
    }
    bytes += piece.length;
    if (batch.length < postingsPerBatch && bytes < charactersPerBatch) continue;
    if (!errors.any) yield batch;
    [batch, bytes] = [[], 0];
  }
  errors.throwIfAny();
  yield batch;
}

function skipSpace(text: string, from: number): number {
  let at = from;
  while (text[at] === " " || text[at] === "\n" || text[at] === "\r" || text[at] === "\t") at++;
  return at;
}

/** One character for each byte, without a byte-order mark. */
function byteText(bytes: Buffer): string {
  if (!isUtf8(bytes))
    throw new OdpError("malformed-body", "The body is not UTF-8, which JSON must be. Save it as UTF-8.");
  return bytes.toString("latin1", bytes.toString("hex", 0, 3) === "efbbbf" ? 3 : 0);
}

function parseText(text: string, subject: string): unknown {
  try {
    return JSON.parse(Buffer.from(text, "latin1").toString());
  } catch (error) {
    throw new OdpError("malformed-body", `${subject} is not valid JSON: ${(error as Error).message}.`);
  }
}
