import { type RawBuilder, sql } from "kysely";
import type { Change } from "../../model/change.ts";
import type { DataSource } from "../../model/datasource.ts";
import { type Counts, deriveChanges } from "../../model/derive-changes.ts";
import { advance, type Pointer } from "../../model/pointer.ts";
import type { Posting } from "../../model/posting.ts";
import { type Numbering, RowErrors } from "../../model/row-errors.ts";
import { formatTsn } from "../../model/tsn.ts";
import type { Line } from "../../types/line.ts";
import type { LockedQueue } from "../queue-locks.ts";
import { growthChannel } from "../queue-signals.ts";
import { type NewUnit, packUnits, queueItself } from "./pack-units.ts";
import { lookUpLines, stateWrites } from "./state-table.ts";
import { PostWriter, type UpdateMode } from "./update-mode.ts";

export interface PostResult extends Counts {
  tsn: string;
}

export const directUpdate: UpdateMode<PostResult> = {
  write: writeToQueue,
  answer: (queue, counts) => ({ tsn: formatTsn(queue.tsn), ...counts }),
};

/** Opens the write path inside a queue's lock. Every kind of source changes state and queue through it. */
export async function writeToQueue<Result>(
  queue: LockedQueue,
  source: DataSource,
  work: (writer: QueueWriter) => Promise<Result>,
): Promise<Result> {
  const writer = new QueueWriter(queue, source, !source.keyed || (await isHeld(queue)));
  const result = await work(writer);
  await writer.finish();
  return result;
}

/** Asked after the lock is taken: a hold that is not seen here starts its snapshot after this commit. */
async function isHeld({ trx, datasourceId, now }: LockedQueue): Promise<boolean> {
  const { rows } = await sql<{ held: boolean }>`
    select exists (select from odp.subscriptions where datasource_id = ${datasourceId})
        or exists (select from odp.holds where datasource_id = ${datasourceId} and expires_at > ${now}) as held
  `.execute(trx);
  return rows[0]!.held;
}

/** What a batch may weigh in stored lines, and again in patched ones. */
const heaviestBatch = 8 * 1024 * 1024;

export class QueueWriter extends PostWriter {
  readonly #queue: LockedQueue;
  readonly #source: DataSource;
  readonly #records: boolean;
  readonly #startPosition: number;
  #stored = new Map<string, Line>();
  #lines = new Map<string, Line | null>();
  #changes: Change[] = [];
  #room = heaviestBatch;

  constructor(queue: LockedQueue, source: DataSource, records: boolean) {
    super();
    this.#queue = queue;
    this.#source = source;
    this.#records = records;
    this.#startPosition = queue.head.position;
  }

  async lookUp(postings: Posting[]): Promise<void> {
    if (!this.#source.keyed || postings.length === 0) return;
    const keys = postings.map(({ key }) => key);
    this.#stored = await lookUpLines(this.#queue.trx, this.#source.id, keys, heaviestBatch);
  }

  stage(postings: Posting[], numbering: Numbering): Counts {
    const current = (key: string): Line | null => {
      const staged = this.#lines.get(key);
      return staged === undefined ? (this.#stored.get(key) ?? null) : staged;
    };
    const errors = new RowErrors(numbering);
    const { changes, lines, counts, merged } = deriveChanges(this.#source, postings, current, errors, this.#room);
    this.#room -= merged;
    if (this.#lines.size === 0) this.#lines = lines;
    else for (const [key, line] of lines) this.#lines.set(key, line);
    if (this.#records) for (const change of changes) this.#changes.push(change);
    return counts;
  }

  async flush(): Promise<void> {
    if (this.#lines.size === 0 && this.#changes.length === 0) return;
    const { withState, storeUnits } = this.#takeWrites();
    const { rows } = await sql<{ total: number }>`${withState} select ${storeUnits} as total`.execute(this.#queue.trx);
    this.#queue.head = { ...this.#queue.head, compressedBytes: rows[0]!.total };
  }

  /** Writes what is still staged and moves the head, in one statement. */
  async finish(): Promise<void> {
    const { withState, storeUnits } = this.#takeWrites();
    const { trx, datasourceId, head, tsn } = this.#queue;
    const grown = head.position > this.#startPosition;
    const { rows } = await sql<{ head: Pointer }>`
      ${withState} update odp.queues
      set last_tsn = ${tsn},
          head = ${JSON.stringify({ ...head, tsn })}::jsonb || jsonb_build_object('compressedBytes', ${storeUnits})
      where datasource_id = ${datasourceId}
      returning head ${grown ? sql`, pg_notify(${growthChannel}, ${`${datasourceId} ${head.position}`})` : sql``}
    `.execute(trx);
    this.#queue.head = rows[0]!.head;
  }

  /** A WITH clause that writes the state, and an expression that stores the units and gives the head's compressed bytes. */
  #takeWrites(): { withState: RawBuilder<unknown>; storeUnits: RawBuilder<number> } {
    const queue = this.#queue;
    const writes = stateWrites(this.#source.id, this.#lines, this.#stored);
    const units = packUnits(this.#source, queue.head.position, queue.tsn, this.#changes);
    this.#lines = new Map();
    this.#changes = [];
    this.#room = heaviestBatch;
    for (const { changes, updates, bytes } of units) {
      queue.head = advance(queue.head, { position: changes, units: 1, updates, bytes, compressedBytes: 0 }, queue.tsn);
    }
    const named = writes.map((write, index) => sql`${sql.raw(`write${index}`)} as (${write})`);
    const sizes = [sql`${queue.head.compressedBytes}::bigint`, ...units.map(storeUnit)];
    return {
      withState: named.length > 0 ? sql`with ${sql.join(named)}` : sql``,
      storeUnits: sql`${sql.join(sizes, sql` + `)}`,
    };
  }
}

function storeUnit(unit: NewUnit): RawBuilder<number> {
  const { datasource_id, end_position, tsn, changes, updates, deletes, bytes, version, data } = unit;
  return sql`odp.store_unit(
    ${datasource_id}, ${queueItself}, ${end_position}, ${tsn}, ${changes}, ${updates}, ${deletes}, ${bytes}, ${version}, ${data})`;
}
