import { verbatimLines } from "../../lines/verbatim-lines.ts";
import type { Column, DataSource } from "../../model/datasource.ts";
import { limits } from "../../model/limits.ts";
import type { Posting, RowEncoder } from "../../model/posting.ts";
import { rowTooLarge } from "../../model/posting.ts";
import type { RowErrors } from "../../model/row-errors.ts";
import { offHeap } from "../../types/line.ts";
import { isNumeric, typeOf } from "../../types/registry.ts";
import {
  endOfBareValue,
  endOfJsonValue,
  endOfString,
  fewestBytes,
  readBareValue,
  readString,
  shortNumber,
  skipSpace,
} from "./json-tokens.ts";
import { namedCellsEncoder } from "./object-rows.ts";

const [tab, blank, quote, colon, openingBracket, openingBrace, closingBrace] = [
  0x09, 0x20, 0x22, 0x3a, 0x5b, 0x7b, 0x7d,
];
const nullWord = Buffer.from("null").readInt32LE();

// Where the values of the object in hand lie. An object is read without a pause, so all scanners share these.
const mostValues = limits.fields + 3;
const starts = new Int32Array(mostValues);
const ends = new Int32Array(mostValues);
const kinds = new Uint8Array(mostValues);
/** A value without quotes is `asWritten` if its field reads it from its text. A `structure` is an object or a list. */
const [quoted, bare, asWritten, structure] = [0, 1, 2, 3];
/** Where each structure ends. It may hold tabs, so it is left out of the joined values. */
const structureEnds = new Int32Array(mostValues);
const usualRoom = Buffer.allocUnsafeSlow(64 * 1024);
const usualView = new DataView(usualRoom.buffer);

/**
 * Reads flat JSON objects straight from their bytes, which is quicker than JSON.parse and a check of each value.
 * It joins the values by tabs, and that is mostly the row's line already.
 * It also sees the digits of a number before a float drops any.
 */
export class JsonObjectScanner {
  readonly #errors: RowErrors;
  readonly #members: JsonMembers;
  readonly #takeLine: ReturnType<typeof verbatimLines>;
  /** Whether each value of the last object means the same as a string that holds its text. */
  #readsAsText = true;
  #longest = 0;
  /** Where the last object ended. */
  end = 0;

  constructor(source: DataSource, errors: RowErrors) {
    this.#errors = errors;
    this.#members = new JsonMembers(source, errors);
    this.#takeLine = verbatimLines(source);
  }

  /** A bound on what it keeps alive: each list of members has an encoder, which still holds its last row. */
  get heldBytes(): number {
    return this.#members.remembered * this.#longest;
  }

  /** Reads the object at `from`. Gives null for anything but a flat object, and undefined for a bad row. */
  read(bytes: Buffer, view: DataView, from: number, limit: number, row: number): Posting | undefined | null {
    const last = this.#findValues(bytes, view, from, limit, row);
    if (!last) return null;
    this.#longest = Math.max(this.#longest, this.end - from);
    last.shape ??= this.#members.shapeOf(last);
    const { order, isLine, encode } = last.shape;
    // Decoding such a row takes several times its size, so it is refused from its bytes.
    if (this.end - from > limits.rowBytes && isTooLarge(bytes, order)) return void this.#errors.add(row, rowTooLarge);
    const text = joinedTokens(bytes, view, order, this.end - from);
    const posting = isLine && this.#readsAsText ? this.#takeLine(text, row) : undefined;
    if (posting) return posting;
    const cells = readValues(bytes, text, order);
    return cells ? encode(cells, row) : null;
  }

  /** Gives the object's last member, and sets `end`. A null is noted as having no quotes and no text. */
  #findValues(bytes: Buffer, view: DataView, from: number, limit: number, row: number): Member | undefined {
    let member: Member | undefined = this.#members.start();
    let at = from;
    this.#readsAsText = true;
    for (let value = 0; value < mostValues; value++) {
      if (member.expected?.standsAt(view, at, limit)) member = member.expected;
      else {
        const mayBeEmpty = value === 0 && bytes[at] === openingBrace;
        const next = skipSpace(bytes, mayBeEmpty ? at + 1 : at, limit);
        if (next > from && next < limit && bytes[next] === closingBrace) {
          this.end = next + 1;
          return member;
        }
        const end = endOfLead(bytes, at, limit);
        member = end < limit ? this.#members.follow(member, bytes, at, end) : undefined;
        if (!member) return undefined;
      }
      at += member.leadBytes;
      if (bytes[at]! <= blank) at = skipSpace(bytes, at, limit);
      const start = at;
      if (bytes[start] === quote) {
        at = endOfString(bytes, start + 1);
        if (bytes[at] !== quote) return undefined;
        starts[value] = start + 1;
        ends[value] = at++;
        kinds[value] = quoted;
      } else if (member.takesStructures && (bytes[start] === openingBrace || bytes[start] === openingBracket)) {
        at = structureEnds[value] = endOfJsonValue(bytes.subarray(0, limit), start, `Row ${row}`);
        starts[value] = ends[value] = start;
        kinds[value] = structure;
        this.#readsAsText = false;
      } else {
        at = endOfBareValue(bytes, start);
        if (at === start) return undefined;
        const isNull = at - start === 4 && view.getInt32(start, true) === nullWord;
        const isAsWritten = at - start <= member.longestBare;
        if (!isNull && !isAsWritten) this.#readsAsText = false;
        starts[value] = start;
        ends[value] = isNull ? start : at;
        kinds[value] = isAsWritten ? asWritten : bare;
      }
    }
    return undefined;
  }
}

/** The place after the colon of the member that starts at `from`, or else `limit`. */
function endOfLead(bytes: Buffer, from: number, limit: number): number {
  const opening = skipSpace(bytes, skipSpace(bytes, from, limit) + 1, limit);
  const closing = bytes[opening] === quote ? endOfString(bytes, opening + 1) : limit;
  const last = skipSpace(bytes, closing + 1, limit);
  return bytes[closing] === quote && bytes[last] === colon ? last + 1 : limit;
}

function isTooLarge(bytes: Buffer, order: Int32Array): boolean {
  return order.reduce((sum, value) => sum + fewestBytes(bytes, starts[value]!, ends[value]!), 0) > limits.rowBytes;
}

/** The size of the object is room enough: each value leaves out a lead of four bytes or more. */
function joinedTokens(bytes: Buffer, view: DataView, order: Int32Array, mostBytes: number): string {
  const room = mostBytes <= usualRoom.length ? usualRoom : Buffer.allocUnsafeSlow(mostBytes);
  const roomView = room === usualRoom ? usualView : new DataView(room.buffer);
  const lastWord = bytes.length - 4;
  let length = 0;
  for (let index = 0; index < order.length; index++) {
    const value = order[index]!;
    const end = ends[value]!;
    let at = starts[value]!;
    // Whole words may reach past the value. What follows is written over that.
    for (; at < end && at <= lastWord; at += 4, length += 4) roomView.setInt32(length, view.getInt32(at, true), true);
    while (at < end) room[length++] = bytes[at++]!;
    length -= at - end;
    room[length++] = tab;
  }
  return offHeap(room.toString("utf8", 0, length - 1));
}

/** Gives nothing if a value is not JSON. */
function readValues(bytes: Buffer, text: string, order: Int32Array): unknown[] | undefined {
  const hasEscapes = text.includes("\\");
  const cells: unknown[] = [];
  for (let index = 0, start = 0; index < order.length; index++) {
    const end = index === order.length - 1 ? text.length : text.indexOf("\t", start);
    const token = text.slice(start, end);
    let cell: unknown = token;
    const value = order[index]!;
    const kind = kinds[value];
    if (kind === structure) cell = bytes.toString("utf8", starts[value], structureEnds[value]).trimEnd();
    else if (kind !== quoted) cell = token === "" ? null : readBareValue(token, kind === asWritten);
    else if (hasEscapes) cell = readString(token);
    if (cell === undefined) return undefined;
    cells.push(cell);
    start = end + 1;
  }
  return cells;
}

/** How the objects with one list of members are read. */
interface Shape {
  /** The members' places in the object, in the order that `encode` takes them. */
  order: Int32Array;
  /** Whether that is the stored order of all fields, so that the values may be a line as they stand. */
  isLine: boolean;
  encode: RowEncoder;
}

/** A member of a JSON object, as reached through the members before it. */
class Member {
  readonly name: string;
  readonly previous: Member | undefined;
  /** A value without quotes that is no longer than this means the same as its text. */
  readonly longestBare: number;
  /** Whether its value may be an object or a list. */
  readonly takesStructures: boolean;
  /** The length of the text that leads up to its value, such as `,"NETWR":`. */
  readonly leadBytes: number;
  readonly followers = new Map<string, Member>();
  /** The follower that came last time. */
  expected: Member | undefined;
  /** For objects that end here. */
  shape: Shape | undefined;
  /** The lead, four bytes at a time. The last word overlaps the one before it. */
  readonly #words: Int32Array;

  constructor(name = "", lead = Buffer.alloc(0), previous?: Member, column?: Column) {
    this.name = name;
    this.previous = previous;
    const codec = column && typeOf(column).codec(column);
    const isBare = column && (isNumeric(column) || typeOf(column).json === "boolean");
    this.longestBare = codec?.fromLongNumber ? Number.POSITIVE_INFINITY : isBare ? shortNumber : 0;
    this.takesStructures = codec?.fromStructure !== undefined;
    this.leadBytes = lead.length;
    this.#words = new Int32Array(Math.ceil(lead.length / 4)).map((_, word) =>
      lead.readInt32LE(Math.min(word * 4, lead.length - 4)),
    );
  }

  standsAt(view: DataView, at: number, limit: number): boolean {
    const words = this.#words;
    const last = words.length - 1;
    const end = at + this.leadBytes;
    if (end > limit) return false;
    for (let word = 0; word < last; word++) if (view.getInt32(at + word * 4, true) !== words[word]) return false;
    return view.getInt32(end - 4, true) === words[last];
  }
}

const rememberedMembers = 5000;
/** This many fields of an encoder, or bytes of a lead, take about the memory of a member. */
const [fieldsPerMember, bytesPerMember] = [20, 200];
const leadPattern = /^[ \t\r\n]*([{,])[ \t\r\n]*"(.*)"[ \t\r\n]*:$/s;

/** The lists of members that were met, as a tree. Rows mostly repeat the members of the row before. */
class JsonMembers {
  readonly #source: DataSource;
  readonly #errors: RowErrors;
  #root = new Member();
  #remembered = 0;

  constructor(source: DataSource, errors: RowErrors) {
    this.#source = source;
    this.#errors = errors;
  }

  /** Roughly how many members are kept. */
  get remembered(): number {
    return this.#remembered;
  }

  /** What stands before an object's first member. */
  start(): Member {
    if (this.#remembered > rememberedMembers) [this.#root, this.#remembered] = [new Member(), 0];
    return this.#root;
  }

  /** The member that this lead names, if it is one that may follow. */
  follow(member: Member, bytes: Buffer, start: number, end: number): Member | undefined {
    const lead = bytes.toString("utf8", start, end);
    member.expected = member.followers.get(lead) ?? this.#learn(member, lead);
    return member.expected;
  }

  shapeOf(last: Member): Shape {
    const { slots } = this.#source;
    const names: string[] = [];
    for (let member = last; member.previous; member = member.previous) names.push(member.name);
    names.reverse();
    const places = new Map(names.map((name, place) => [this.#source.findColumn(name), place]));
    const isLine = names.length === slots.length && slots.every((column) => places.has(column));
    const order = isLine ? slots.map((column) => places.get(column)!) : [...names.keys()];
    this.#remembered += slots.length / fieldsPerMember;
    const ordered = order.map((place) => names[place]!);
    return { order: Int32Array.from(order), isLine, encode: namedCellsEncoder(this.#source, ordered, this.#errors) };
  }

  #learn(member: Member, lead: string): Member | undefined {
    const [, opening, quoted] = leadPattern.exec(lead) ?? [];
    const name = opening === (member.previous ? "," : "{") ? readString(quoted!) : undefined;
    if (name === undefined) return undefined;
    const column = this.#source.findColumn(name);
    const follower = new Member(name, Buffer.from(lead), member, column);
    member.followers.set(lead, follower);
    this.#remembered += 1 + lead.length / bytesPerMember;
    return follower;
  }
}
