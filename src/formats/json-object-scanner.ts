import type { DataSource } from "../model/datasource.ts";
import { isNumeric, isText } from "../model/field.ts";
import { limits } from "../model/limits.ts";
import type { Posting } from "../model/posting.ts";
import type { RowEncoder } from "../model/row-encoder.ts";
import { verbatimInput } from "../model/row-encoder.ts";
import type { RowErrors } from "../model/row-errors.ts";
import { readJsonNumber } from "../model/values/codec.ts";
import { namedCellsEncoder } from "./object-rows.ts";

const space = String.raw`[ \t\r\n]*`;
/** More escapes than a row can hold would overflow the stack of the RegExp engine. */
const string = String.raw`"[^"\\\0-\x1f]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[^"\\\0-\x1f]*){0,${limits.rowBytes}}"`;
const firstLead = new RegExp(`\\{${space}(${string})${space}:${space}`, "y");
const laterLead = new RegExp(`${space},${space}(${string})${space}:${space}`, "y");
const scalar = new RegExp(String.raw`${string}|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|null|true|false`, "y");
const onlyAscii = '(?=[ !#-~]*")';
const closing = new RegExp(`${space}\\}`, "y");

const [quote, closingBrace] = [0x22, 0x7d];
const rememberedMembers = 5000;
/** An encoder takes about the memory of a member for this many fields. */
const fieldsPerMember = 20;

/** A member of an object, as reached through the members before it. */
interface Member {
  name: string;
  previous?: Member;
  /** The text before its value, such as `,"NETWR":`. */
  lead: string;
  /** Matches the lead together with a value that is stored just as it is written. */
  verbatim?: RegExp | null;
  /** 1 if that value stands in quotes, else 0. */
  quotes: number;
  followers: Map<string, Member>;
  /** The follower that came last time. */
  expected?: Member | undefined;
  /** For objects that end here. */
  encode?: RowEncoder;
}

const start = (): Member => ({ name: "", lead: "", quotes: 0, followers: new Map() });

/**
 * Reads flat JSON objects straight into postings, which is quicker than JSON.parse and a check of each value.
 * Rows mostly repeat the members of the row before, so one match confirms a member's name and checks its value.
 * It also sees the digits of a number before a float drops any.
 * Its text has one character for each byte of UTF-8: only the few values beyond ASCII need decoding.
 */
export class JsonObjectScanner {
  readonly #source: DataSource;
  readonly #errors: RowErrors;
  readonly #cells: unknown[] = [];
  readonly #verbatim: boolean[] = [];
  #root = start();
  #remembered = 0;
  /** Where the last object ended. */
  end = 0;

  constructor(source: DataSource, errors: RowErrors) {
    this.#source = source;
    this.#errors = errors;
  }

  /** Reads the object at `from`. Gives null for anything but a flat object, and undefined for a bad row. */
  read(text: string, from: number, row: number): Posting | undefined | null {
    if (this.#remembered > rememberedMembers) [this.#root, this.#remembered] = [start(), 0];
    let member = this.#root;
    let at = from;
    for (let cell = 0; cell === 0 || text.charCodeAt(at) !== closingBrace; cell++) {
      const expected = member.expected;
      if (expected?.verbatim && matches(expected.verbatim, text, at)) {
        const end = expected.verbatim.lastIndex;
        this.#cells[cell] = text.slice(at + expected.lead.length + expected.quotes, end - expected.quotes);
        this.#verbatim[cell] = true;
        member = expected;
        at = end;
        continue;
      }
      const next = expected && text.startsWith(expected.lead, at) ? expected : this.#follow(member, text, at);
      if (cell > limits.fields + 2) return null;
      if (!next) {
        const isEmpty = cell === 0 && text[at] === "{";
        if ((cell === 0 && !isEmpty) || !matches(closing, text, isEmpty ? at + 1 : at)) return null;
        at = closing.lastIndex - 1;
        break;
      }
      const valueStart = at + next.lead.length;
      if (!matches(scalar, text, valueStart)) return null;
      at = scalar.lastIndex;
      this.#cells[cell] = readScalar(text.slice(valueStart, at));
      this.#verbatim[cell] = false;
      // Only a member that comes again is worth a pattern.
      if (next === expected && next.verbatim === undefined) this.#learn(next, text.charCodeAt(valueStart));
      member = member.expected = next;
    }
    this.end = at + 1;
    member.encode ??= this.#encoderFor(member);
    return member.encode(this.#cells, row, this.#verbatim);
  }

  #encoderFor(last: Member): RowEncoder {
    const names: string[] = [];
    for (let member = last; member.previous; member = member.previous) names.push(member.name);
    this.#remembered += this.#source.slots.length / fieldsPerMember;
    return namedCellsEncoder(this.#source, names.reverse(), this.#errors);
  }

  #follow(member: Member, text: string, at: number): Member | undefined {
    const pattern = member === this.#root ? firstLead : laterLead;
    pattern.lastIndex = at;
    const [lead, name] = pattern.exec(text) ?? [];
    if (lead === undefined) return undefined;
    let follower = member.followers.get(lead);
    if (!follower) {
      follower = { name: readString(name!), previous: member, lead, quotes: 0, followers: new Map() };
      member.followers.set(lead, follower);
      this.#remembered++;
    }
    return follower;
  }

  #learn(member: Member, firstCharacter: number): void {
    const column = this.#source.findColumn(member.name);
    const value = column && verbatimInput(this.#source, column);
    member.verbatim = null;
    if (!value || member.lead.length > 500) return;
    const lead = member.lead.replace(
      /[^\w]/g,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
    member.quotes = firstCharacter === quote || !isNumeric(column) ? 1 : 0;
    const shortNumber = String.raw`(?=[-\d.]{1,15}[^-\w.])(?:${value})(?![-\w.])`;
    member.verbatim = new RegExp(
      lead + (member.quotes ? `"${isText(column) ? onlyAscii : ""}(?:${value})"` : shortNumber),
      "y",
    );
  }
}

function matches(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

function readScalar(token: string): unknown {
  if (token.charCodeAt(0) === quote) return readString(token);
  return token.charCodeAt(0) > 0x39 ? JSON.parse(token) : readJsonNumber(token);
}

function readString(token: string): string {
  return /[\\\x80-\xff]/.test(token) ? JSON.parse(Buffer.from(token, "latin1").toString()) : token.slice(1, -1);
}
