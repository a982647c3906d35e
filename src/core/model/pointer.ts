/**
 * A place in a queue, with running totals of all that lies before it.
 * The size of any range is then a subtraction, however long the queue is.
 */
export interface Pointer {
  /** The number of changes before this place. */
  position: number;
  /** Of the last commit before it. */
  tsn: Tsn;
  units: number;
  updates: number;
  bytes: number;
  compressedBytes: number;
}

export type Totals = Omit<Pointer, "tsn">;

export function origin(tsn: Tsn = 0): Pointer {
  return { position: 0, tsn, units: 0, updates: 0, bytes: 0, compressedBytes: 0 };
}

export function advance(pointer: Pointer, by: Totals, tsn: Tsn): Pointer {
  return { ...combine(pointer, by, 1), tsn };
}

export function between(from: Pointer, to: Pointer): Totals {
  return combine(to, from, -1);
}

function combine(left: Totals, right: Totals, sign: 1 | -1): Totals {
  return {
    position: left.position + sign * right.position,
    units: left.units + sign * right.units,
    updates: left.updates + sign * right.updates,
    bytes: left.bytes + sign * right.bytes,
    compressedBytes: left.compressedBytes + sign * right.compressedBytes,
  };
}

/** A transaction sequence number, held as microseconds since 1970 so that it is an exact JavaScript number. */
export type Tsn = number;

/** Follows the clock, but rises even when the clock steps back. */
export function nextTsn(last: Tsn, now: Date): Tsn {
  return Math.max(now.getTime() * 1000, last + 1);
}

/** The age of a commit, or 0 where there is none. */
export function secondsSince(tsn: Tsn | null, now: Date): number {
  return tsn === null ? 0 : Math.max(0, now.getTime() - Math.floor(tsn / 1000)) / 1000;
}

/** Commits come many to a second, and formatting a date is slow. */
let lastSecond = { number: Number.NaN, text: "" };

/** SAP's notation: the UTC time to the second, then a counter of nine digits. */
export function formatTsn(tsn: Tsn): string {
  const number = Math.floor(tsn / 1_000_000);
  if (number !== lastSecond.number) {
    lastSecond = { number, text: new Date(number * 1000).toISOString().slice(0, 19).replace(/\D/g, "") };
  }
  return `${lastSecond.text}.${String(tsn % 1_000_000).padStart(6, "0")}000`;
}

export function parseTsn(text: string): Tsn | undefined {
  const time = text.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)\.\d{9}$/, "$1-$2-$3T$4:$5:$6Z");
  const tsn = Date.parse(time) * 1000 + Number(text.slice(15, 21));
  return Number.isSafeInteger(tsn) && formatTsn(tsn) === text ? tsn : undefined;
}
