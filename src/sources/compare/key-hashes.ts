/** At 8 bytes each. Beyond this many, Postgres looks for repeats, which takes longer but no memory here. */
const mostKeys = 2 ** 23;

/** Proves quickly that no key repeats, as is nearly always so. */
export class KeyHashes {
  #hashes = new Float64Array(256);
  #count = 0;

  add(key: string): void {
    if (this.#count >= mostKeys) return;
    if (this.#count === this.#hashes.length) {
      const larger = new Float64Array(this.#count * 2);
      larger.set(this.#hashes);
      this.#hashes = larger;
    }
    this.#hashes[this.#count++] = hashOf(key);
  }

  /** False also if two keys only share their hash, or there were too many. */
  areDistinct(): boolean {
    if (this.#count >= mostKeys) return false;
    const sorted = this.#hashes.subarray(0, this.#count).sort();
    return sorted.every((hash, place) => place === 0 || hash !== sorted[place - 1]);
  }
}

/** 53 bits from two multiplicative hashes. */
function hashOf(key: string): number {
  let low = 0x811c9dc5;
  let high = key.length;
  for (let place = 0; place < key.length; place++) {
    const code = key.charCodeAt(place);
    low = Math.imul(low ^ code, 0x01000193);
    high = Math.imul(high ^ (high >>> 15) ^ code, 0x9e3779b1);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}
