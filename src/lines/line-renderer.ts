import type { Column } from "../model/datasource.ts";
import { type Image, images } from "../model/images.ts";
import { unescapeValue } from "../types/line.ts";

/** Writes the stored value `from[start..end)` to `to` at `at`, and gives the offset after it. */
export type Converter = (from: Buffer, start: number, end: number, to: Buffer, at: number) => number;

/** One value of a row, with the fixed text that goes before it. A column may appear in several cells. */
export interface Cell {
  prefix: string | ((image: Image) => string);
  column: Column;
  /** Without one, the stored bytes are copied. */
  convert?: Converter;
  /** Limits `convert` to values that hold one of these bytes. */
  convertOn?: (byte: number) => boolean;
  /** Extends that to values that start with this byte. */
  convertOnFirst?: number;
}

/** How a format spells a row. */
export interface RowLayout {
  cells: Cell[];
  /** What follows the last value. */
  suffix(image: Image): string;
  /** What stands between two rows. */
  separator?: string;
}

/** Takes the line `bytes[start..end)`. A newline stands at `end`. */
export type RowSink = (bytes: Buffer, start: number, end: number, image: Image) => void;

const tab = 9;
const newline = 10;
/** A converter may write this many bytes for each one it reads, and a few on top. */
const growth = 6;
const spareBytesPerCell = 64;
const chunkBytes = 384 * 1024;

/** Builds a converter from a function on canonical values. It is the slow way, for rare values. */
export function viaText(spell: (value: string) => string): Converter {
  return (from, start, end, to, at) => at + to.write(spell(unescapeValue(from.toString("utf8", start, end))), at);
}

/**
 * Fixed text, padded to whole words since copying eight bytes at a time is the renderer's main saving.
 * A float carries them unchanged unless it is NaN, which would take bytes that UTF-8 never puts side by side.
 */
class Literal {
  readonly words: Float64Array;
  readonly length: number;

  constructor(text: string) {
    this.length = Buffer.byteLength(text);
    const padded = Buffer.alloc(this.length + 7, 0);
    padded.write(text);
    this.words = Float64Array.from({ length: Math.ceil(this.length / 8) }, (_, word) => padded.readDoubleLE(word * 8));
  }

  writeTo(view: DataView, at: number): number {
    const words = this.words;
    for (let word = 0; word < words.length; word++) view.setFloat64(at + word * 8, words[word]!, true);
    return at + this.length;
  }
}

function forEachImage(spell: (image: Image) => string): Map<Image, Literal> {
  return new Map(Object.values(images).map((image) => [image, new Literal(spell(image))]));
}

function longest(texts: Literal | Map<Image, Literal>): number {
  return texts instanceof Literal ? texts.length : Math.max(...Array.from(texts.values(), longest));
}

interface Step {
  prefix: Literal | Map<Image, Literal>;
  slot: number;
  /** The slot again if the cell is a fixed prefix and a plain copy, else -1. */
  copiesSlot: number;
  /** The initial value as a line of its own, for lines older than the field. */
  initial: Buffer;
  convert: Converter | undefined;
  /** Marks the bytes at which plain copying stops. */
  stops: Uint8Array;
  alwaysConverts: boolean;
  convertOnFirst: number;
}

const stopTables = new WeakMap<(byte: number) => boolean, Uint8Array>();
const never = (): boolean => false;

function stopsFor(convertOn: (byte: number) => boolean): Uint8Array {
  const stops =
    stopTables.get(convertOn) ??
    Uint8Array.from({ length: 256 }, (_, byte) => Number(byte <= newline || convertOn(byte)));
  stopTables.set(convertOn, stops);
  return stops;
}

/** Copies bytes from stored lines to a response. Every output format is a RowLayout for this one loop. */
export class LineRenderer {
  readonly #steps: Step[];
  readonly #suffixes: Map<Image, Literal>;
  readonly #separator: Literal;
  readonly #fixedBytes: number;
  readonly #growth: number;
  readonly #done: Buffer[] = [];
  #out = Buffer.alloc(0);
  #view = new DataView(this.#out.buffer);
  #input: Buffer = this.#out;
  #inputView: DataView = this.#view;
  #taken = 0;
  #at = 0;
  rows = 0;

  constructor({ cells, suffix, separator = "" }: RowLayout) {
    this.#steps = cells.map(({ prefix, column, convert, convertOn, convertOnFirst = -1 }) => ({
      prefix: typeof prefix === "string" ? new Literal(prefix) : forEachImage(prefix),
      slot: column.slot,
      copiesSlot: typeof prefix === "string" && !convert ? column.slot : -1,
      initial: Buffer.from(`${column.initial}\n`),
      convert,
      stops: stopsFor(convertOn ?? never),
      alwaysConverts: convert !== undefined && convertOn === undefined,
      convertOnFirst,
    }));
    this.#suffixes = forEachImage(suffix);
    this.#separator = new Literal(separator);
    const uses = new Map<number, number>();
    let fixedBytes = this.#separator.length + longest(this.#suffixes) + 8;
    for (const { prefix, slot, initial } of this.#steps) {
      fixedBytes += longest(prefix) + initial.length * growth + spareBytesPerCell;
      uses.set(slot, (uses.get(slot) ?? 0) + 1);
    }
    this.#fixedBytes = fixedBytes;
    this.#growth = growth * Math.max(1, ...uses.values());
  }

  readonly row: RowSink = (bytes, start, end, image) => {
    this.#reserve((end - start) * this.#growth + this.#fixedBytes);
    const out = this.#out;
    const view = this.#view;
    const steps = this.#steps;
    let at = this.rows++ === 0 ? this.#at : this.#separator.writeTo(view, this.#at);
    if (bytes !== this.#input) this.#open(bytes);
    const input = this.#inputView;
    const canReadWords = end + 4 <= bytes.length;
    let next = start;
    let nextSlot = 0;

    for (let index = 0; index < steps.length; index++) {
      const step = steps[index]!;
      // Most cells copy the very next value as it is. That goes by words, up to the one with its tab or newline.
      if (step.copiesSlot === nextSlot && canReadWords && next <= end) {
        at = (step.prefix as Literal).writeTo(view, at);
        let endings = 0;
        for (; endings === 0; at += 4, next += 4) {
          const word = input.getInt32(next, true);
          view.setInt32(at, word, true);
          // The lowest bit that this sets is in the first byte below 11.
          endings = (word - 0x0b0b0b0b) & ~word & 0x80808080;
        }
        const pastEnding = Math.clz32(endings & -endings) >> 3;
        at -= pastEnding + 1;
        next -= pastEnding;
        nextSlot++;
        continue;
      }
      at = (step.prefix instanceof Literal ? step.prefix : step.prefix.get(image)!).writeTo(view, at);
      if (step.slot !== nextSlot) {
        if (step.slot < nextSlot) {
          next = start;
          nextSlot = 0;
        }
        while (nextSlot < step.slot && next <= end) if (bytes[next++] === tab) nextSlot++;
      }
      const stored = next <= end;
      const from = stored ? bytes : step.initial;
      const valueStart = stored ? next : 0;
      let read = valueStart;
      let written = at;
      let byte = from[read]!;
      if (!step.alwaysConverts && byte !== step.convertOnFirst) {
        for (const stops = step.stops; stops[byte] === 0; byte = from[++read]!) out[written++] = byte;
      }
      if (step.alwaysConverts || byte > newline) {
        while (from[read]! > newline) read++;
        written = step.convert!(from, valueStart, read, out, at);
      }
      at = written;
      if (stored) next = read + 1;
      nextSlot = step.slot + 1;
    }
    this.#at = this.#suffixes.get(image)!.writeTo(view, at);
  };

  /** Hands over what was rendered since the last call. */
  take(): Buffer[] {
    this.#seal();
    return this.#done.splice(0);
  }

  /** Writes over what was taken. Fresh memory costs page faults and garbage collection, about as much as rendering does. */
  reuse(): void {
    this.#taken = 0;
    this.#at = 0;
  }

  #open(bytes: Buffer): void {
    this.#input = bytes;
    this.#inputView = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  #seal(): void {
    if (this.#at > this.#taken) this.#done.push(this.#out.subarray(this.#taken, this.#at));
    this.#taken = this.#at;
  }

  #reserve(bytes: number): void {
    if (this.#at + bytes <= this.#out.length) return;
    this.#seal();
    // The first chunk is small, since many responses are.
    this.#out = Buffer.allocUnsafe(bytes + (this.rows === 0 ? 4096 : chunkBytes));
    this.#view = new DataView(this.#out.buffer, this.#out.byteOffset, this.#out.length);
    this.#taken = 0;
    this.#at = 0;
  }
}
