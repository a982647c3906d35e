import { type RawBuilder, sql } from "kysely";
import { textArray } from "../../db/text-array.ts";
import type { Change } from "../../model/change.ts";
import type { DataSource } from "../../model/datasource.ts";
import { type Counts, deriveChanges } from "../../model/derive-changes.ts";
import type { Pointer } from "../../model/pointer.ts";
import type { Posting } from "../../model/posting.ts";
import { type Numbering, RowErrors } from "../../model/row-errors.ts";
import type { Tsn } from "../../model/tsn.ts";
import type { Line } from "../../types/line.ts";
import { packUnits } from "./pack-units.ts";
import { heaviestBatch } from "./state-table.ts";

/** Lines by key. Null stands for a row that was deleted. */
export type Lines = Map<string, Line | null>;

/** What postings change, given the stored lines of their keys. It is worked out in memory and written by one call. */
export class StagedChanges {
  readonly #source: DataSource;
  readonly #stored: Lines;
  readonly #changes: Change[] = [];
  #merged = 0;
  /** How each changed key ends up. */
  lines: Lines = new Map();

  constructor(source: DataSource, stored: Lines) {
    this.#source = source;
    this.#stored = stored;
  }

  /** Takes all of the postings or, if it throws, none. So one post's failure leaves its neighbours whole. */
  add(postings: Posting[], numbering: Numbering): Counts {
    const current = (key: string): Line | null => {
      const staged = this.lines.get(key);
      return staged === undefined ? (this.#stored.get(key) ?? null) : staged;
    };
    const room = postings.length === 1 && this.#merged === 0 ? Infinity : heaviestBatch - this.#merged;
    const derived = deriveChanges(this.#source, postings, current, new RowErrors(numbering), room);
    this.#merged += derived.merged;
    if (this.lines.size === 0) this.lines = derived.lines;
    else for (const [key, line] of derived.lines) this.lines.set(key, line);
    for (const change of derived.changes) this.#changes.push(change);
    return derived.counts;
  }

  /**
   * The call that writes state and units behind a head, and gives the new head.
   * A keyed source's changes enter the queue only if it is `held`, which may be left to Postgres to tell.
   */
  write(tsn: Tsn, held: boolean | RawBuilder<boolean>): (head: RawBuilder<unknown>) => RawBuilder<Pointer> {
    const { id, version, keyed } = this.#source;
    const [newKeys, newLines, changedKeys, changedLines, deletedKeys]: string[][] = [[], [], [], [], []];
    for (const [key, line] of this.lines) {
      const wasStored = typeof this.#stored.get(key) === "string";
      if (line === null) {
        if (wasStored) deletedKeys!.push(key);
        continue;
      }
      (wasStored ? changedKeys : newKeys)!.push(key);
      (wasStored ? changedLines : newLines)!.push(line);
    }
    const state = sql.join([newKeys!, newLines!, changedKeys!, changedLines!, deletedKeys!].map(arrayOrNull));
    const units = packUnits(keyed && !held ? [] : this.#changes);
    const texts = arrayOrNull(units.map(({ text }) => text));
    const recorded = keyed && typeof held !== "boolean" ? sql`case when ${held} then ${texts} end` : texts;
    const counts = `{${units.map(({ changes, updates, deletes }) => `${changes},${updates},${deletes}`).join()}}`;
    return (head) => sql`odp.write_changes(${id}, ${version}, ${tsn}, ${head}, ${state}, ${recorded}, ${counts})`;
  }
}

const none = sql`null::text[]`;

function arrayOrNull(values: string[]): RawBuilder<unknown> {
  return values.length > 0 ? textArray(values) : none;
}
