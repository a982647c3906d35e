import { isUtf8 } from "node:buffer";
import { setImmediate } from "node:timers/promises";
import type { DataSource } from "../model/datasource.ts";
import { OdpError } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import { type Posting, postingsPerBatch } from "../model/posting.ts";
import { rowTooLarge } from "../model/row-encoder.ts";
import { RowErrors } from "../model/row-errors.ts";
import { endOfJsonValue } from "./json-extent.ts";
import { JsonObjectScanner } from "./json-object-scanner.ts";
import { type ObjectEncoder, objectEncoder } from "./object-rows.ts";
import { type Payload, readWhole } from "./payload.ts";
import { wholeLines } from "./whole-lines.ts";

/** Escapes and field names make a row's JSON larger than the row. */
const longestJsonLine = 8 * limits.rowBytes;
const charactersPerBatch = 2 * 1024 * 1024;

export async function parseJson(payload: Payload): Promise<unknown> {
  const text = byteText(await readWhole(payload));
  endOfJsonValue(text, 0, "The body");
  return parseText(text, "The body");
}

export async function* readJsonArray(payload: Payload, source: DataSource): AsyncGenerator<Posting[]> {
  const text = byteText(await readWhole(payload));
  const rows = JsonRows.for(source, payload);
  let at = skipSpace(text, 0);
  if (text[at] !== "[") {
    const detail =
      "The body must be a JSON array of rows: [{...}, {...}]. One object on each line is application/x-ndjson.";
    throw new OdpError("malformed-body", detail);
  }
  let row = 0;
  do {
    at = skipSpace(text, at + 1);
    if (row === 0 && text[at] === "]") break;
    at = rows.read(text, at, ++row);
    if (rows.full) yield* rows.handOver();
  } while (text[at] === ",");
  if (text[at] !== "]") throw notJson("The body", `row ${row} is followed by neither a comma nor the closing bracket`);
  if (skipSpace(text, at + 1) < text.length) throw notJson("The body", "there is text after the closing bracket");
  yield rows.finish();
}

export async function* readNdjson(payload: Payload, source: DataSource): AsyncGenerator<Posting[]> {
  const rows = JsonRows.for(source, payload);
  let row = 0;
  const refuseEndlessLine = (bytes: number): void => {
    if (bytes > longestJsonLine) throw new OdpError("limit-exceeded", `Row ${row + 1} ${rowTooLarge}.`);
  };
  for await (const piece of wholeLines(payload.read(), refuseEndlessLine)) {
    for (const line of byteText(piece).slice(0, -1).split("\n")) {
      row++;
      const start = skipSpace(line, 0);
      if (start === line.length) continue;
      if (rows.read(line, start, row) < line.length) throw notJson(`Row ${row}`, "there is text after the object");
      if (rows.full) yield* rows.handOver();
    }
  }
  yield rows.finish();
}

/** Setting up costs more than reading a row or two, so tiny posts pass their reader on. It keeps their text alive. */
const spareReaders = new WeakMap<DataSource, JsonRows>();
const tinyPostBytes = 2048;

/** Gathers rows into batches. A row may be far longer or shorter than its JSON, so both lengths count. */
class JsonRows {
  readonly #errors = new RowErrors("row");
  readonly #scanner: JsonObjectScanner;
  readonly #encodeOther: ObjectEncoder;
  #batch: Posting[] = [];
  #characters = 0;
  #onFinish: (() => void) | undefined;

  static for(source: DataSource, { size }: Payload): JsonRows {
    if (size > tinyPostBytes) return new JsonRows(source);
    const rows = spareReaders.get(source) ?? new JsonRows(source);
    spareReaders.delete(source);
    rows.#onFinish = () => spareReaders.set(source, rows);
    return rows;
  }

  private constructor(source: DataSource) {
    this.#scanner = new JsonObjectScanner(source, this.#errors);
    this.#encodeOther = objectEncoder(source, this.#errors);
  }

  get full(): boolean {
    return this.#batch.length >= postingsPerBatch || this.#characters >= charactersPerBatch;
  }

  /** Takes the row at `start`, and gives the place of whatever follows it. */
  read(text: string, start: number, row: number): number {
    let posting = this.#scanner.read(text, start, row);
    let end = this.#scanner.end;
    // Whatever the scanner does not take is nearly always a mistake, which JSON.parse and the encoder then name.
    if (posting === null) {
      end = endOfJsonValue(text, start, `Row ${row}`);
      posting = this.#encodeOther(parseText(text.slice(start, end), `Row ${row}`), row);
    }
    if (posting) this.#batch.push(posting);
    this.#characters += Math.max(end - start, posting?.line.length ?? 0);
    return skipSpace(text, end);
  }

  /** After an error nothing will be stored, and reading goes on only to list more. */
  async *handOver(): AsyncGenerator<Posting[]> {
    if (!this.#errors.any) yield this.#batch;
    this.#batch = [];
    this.#characters = 0;
    await setImmediate();
  }

  finish(): Posting[] {
    this.#errors.throwIfAny();
    this.#characters = 0;
    this.#onFinish?.();
    return this.#batch.splice(0);
  }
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
    throw notJson(subject, (error as Error).message);
  }
}

function notJson(subject: string, reason: string): OdpError {
  return new OdpError("malformed-body", `${subject} is not valid JSON: ${reason}.`);
}
