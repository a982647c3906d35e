import { type Ledger, markerKey } from "./ledger.ts";

export interface Delivered {
  PRODUCER: number;
  ID: number;
  NUMBER: number;
  REGION: string;
  AMOUNT: number;
  ODQ_CHANGEMODE: string;
  ODQ_ENTITYCNTR: number | string;
}

interface Image {
  /** The change whose values it shows. */
  number: number;
  mode: string;
  sign: number;
}

export class Violation extends Error {}

/** Holds each row that one subscriber gets against the one that must come next, by the producers' ledgers. */
export class Checker {
  readonly #name: string;
  readonly #ledgers: Ledger[];
  readonly #region: string | undefined;
  /** For each producer, the next change to look at, and the images that are due from the one before. */
  readonly #cursors: { next: number; due: Image[] }[];
  readonly #postsInOrder: [Ledger, number][] = [];
  rows = 0;

  constructor(name: string, ledgers: Ledger[], region?: string) {
    this.#name = name;
    this.#ledgers = ledgers;
    this.#region = region;
    this.#cursors = ledgers.map(() => ({ next: 0, due: [] }));
  }

  /** An init must be each producer's state after one of its posts. */
  init(rows: Delivered[]) {
    this.rows += rows.length;
    for (const ledger of this.#ledgers) {
      const own = new Map(rows.filter((row) => row.PRODUCER === ledger.producer).map((row) => [row.ID, row]));
      const next = (own.get(markerKey)?.NUMBER ?? -1) + 1;
      const state = new Map(ledger.entries.slice(0, next).map(({ key }, number) => [key, number]));
      const expected = [...state].filter(([, number]) => this.#sees(ledger, number));
      for (const [key, number] of expected) this.#require(own.get(key), ledger, { number, mode: "C", sign: 1 });
      if (rows.filter((row) => row.PRODUCER === ledger.producer).length > expected.length)
        this.#fail("its init has extra rows");
      this.#cursors[ledger.producer]!.next = next;
    }
  }

  delta(rows: Delivered[]) {
    this.rows += rows.length;
    for (const row of rows) {
      const ledger = this.#ledgers[row.PRODUCER]!;
      const image =
        this.#nextImage(ledger) ?? this.#fail(`got ${JSON.stringify(row)} beyond all that was posted: doubled`);
      this.#require(row, ledger, image);
      if (row.ID === markerKey && image.sign > 0) this.#postsInOrder.push([ledger, image.number]);
    }
  }

  /** For each producer, how many posts have arrived. Undefined in the middle of one. */
  postsSeen() {
    return this.#cursors.map(({ next, due }, producer) =>
      due.length > 0 ? undefined : this.#ledgers[producer]!.postsUpTo.get(next),
    );
  }

  /** Once all posts are acknowledged and the subscriber has had an empty delta. */
  finish() {
    for (const ledger of this.#ledgers) {
      const image = this.#nextImage(ledger);
      if (image) this.#fail(`never got change ${image.number} of producer ${ledger.producer}: lost`);
    }
    const tsns = this.#postsInOrder.map(
      ([ledger, marker]) => ledger.acknowledged.get(marker) ?? this.#fail("got a post that was never acknowledged"),
    );
    const early = tsns.find((tsn, index) => tsn < (tsns[index - 1] ?? ""));
    if (early) this.#fail(`got the post ${early} after a later one: reordered`);
  }

  #nextImage(ledger: Ledger) {
    const cursor = this.#cursors[ledger.producer]!;
    while (cursor.due.length === 0 && cursor.next < ledger.entries.length) {
      const number = cursor.next++;
      const { previous } = ledger.entries[number]!;
      const [before, after] = [previous >= 0 && this.#sees(ledger, previous), this.#sees(ledger, number)];
      if (before) cursor.due.push({ number: previous, mode: after ? "U" : "D", sign: -1 });
      if (after) cursor.due.push({ number, mode: before ? "U" : "C", sign: 1 });
    }
    return cursor.due.shift();
  }

  #sees(ledger: Ledger, number: number) {
    const { region } = ledger.entries[number]!;
    return region !== undefined && (this.#region === undefined || region === this.#region || region === "ALL");
  }

  #require(row: Delivered | undefined, ledger: Ledger, { number, mode, sign }: Image) {
    const { key, region, amount } = ledger.entries[number]!;
    const sameImage = row?.ODQ_CHANGEMODE === mode && Number(row.ODQ_ENTITYCNTR) === sign;
    if (sameImage && row.NUMBER === number && row.ID === key && row.REGION === region && row.AMOUNT === sign * amount)
      return;
    const wanted = `${mode}/${sign} of ${JSON.stringify(ledger.rowOf(number))}`;
    this.#fail(`got ${JSON.stringify(row)} where ${wanted} was due: lost, doubled or reordered`);
  }

  #fail(what: string): never {
    throw new Violation(`${this.#name} ${what}`);
  }
}
