export const regions = ["EU", "US", "ASIA", "ALL"] as const;

/** One change as a producer posted it. Its number is its place in the producer's list. */
export interface Entry {
  key: number;
  /** Undefined for a delete. */
  region: (typeof regions)[number] | undefined;
  amount: number;
  /** The number of the change that last set this key, or -1 if the key had no row. */
  previous: number;
}

/** Every post ends with a change to this key, in the region ALL, so every subscriber sees where posts end. */
export const markerKey = 0;
const keysPerProducer = 3000;

/** What one producer posted and what was acknowledged, kept apart from the service and its code. */
export class Ledger {
  readonly producer: number;
  readonly entries: Entry[] = [];
  /** How many posts there were, by the number of changes so far. */
  readonly postsUpTo = new Map([[0, 0]]);
  /** The TSN of each acknowledged post, by the number of its marker. */
  readonly acknowledged = new Map<number, string>();
  readonly #latest = new Int32Array(keysPerProducer).fill(-1);
  readonly #roll: (sides: number) => number;

  constructor(producer: number, roll: (sides: number) => number) {
    this.producer = producer;
    this.#roll = roll;
  }

  /** Makes the rows of the next post. Each one changes something. */
  nextPost(size: number) {
    this.postsUpTo.set(this.entries.length + size, this.postsUpTo.size);
    return Array.from({ length: size }, (_, index) => {
      const key = index === size - 1 ? markerKey : 1 + this.#roll(keysPerProducer - 1);
      const previous = this.#latest[key]!;
      const deletes = key !== markerKey && previous >= 0 && this.#roll(8) === 0;
      const region = deletes ? undefined : regions[key === markerKey ? 3 : this.#roll(3)];
      const number = this.entries.push({ key, region, amount: 1 + this.#roll(9999), previous }) - 1;
      this.#latest[key] = deletes ? -1 : number;
      return deletes ? { PRODUCER: this.producer, ID: key, ODQ_CHANGEMODE: "D" } : this.rowOf(number);
    });
  }

  rowOf(number: number) {
    const { key, region, amount } = this.entries[number]!;
    return { PRODUCER: this.producer, ID: key, NUMBER: number, REGION: region, AMOUNT: amount };
  }
}

export const definition = {
  deltaProcess: "ABR",
  fields: [
    { name: "PRODUCER", type: "INT4", key: true },
    { name: "ID", type: "INT4", key: true },
    { name: "NUMBER", type: "INT4", keyFigure: false },
    { name: "REGION", type: "CHAR", length: 4 },
    { name: "AMOUNT", type: "INT4", keyFigure: true },
  ],
};

export function dice(seed: number) {
  let state = seed;
  return (sides: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * sides);
  };
}
