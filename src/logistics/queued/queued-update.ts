import { sql } from "kysely";
import { textArray } from "../../db/text-array.ts";
import type { DataSource } from "../../model/datasource.ts";
import { type Counts, noCounts } from "../../model/derive-changes.ts";
import { OdpError } from "../../model/errors.ts";
import type { Posting } from "../../model/posting.ts";
import { subareaOf } from "../../model/subareas.ts";
import type { LockedQueue } from "../../queue/queue-locks.ts";
import { PostWriter, type UpdateMode } from "../../queue/write/update-mode.ts";
import { capabilitiesOf } from "../../sources/kinds.ts";

export interface QueuedResult {
  queued: number;
}

export function isQueued(source: DataSource): boolean {
  return capabilitiesOf(source).queuedUpdate === true;
}

export function requireQueued(source: DataSource): void {
  if (isQueued(source)) return;
  throw new OdpError(
    "wrong-source-kind",
    `No postings wait in ${source.name}. For that, give it "source": {"kind": "push", "update": "queued"}.`,
  );
}

/** Postings wait as they are. Only a run compares them with the state. */
export const queuedUpdate: UpdateMode<QueuedResult> = {
  async write(queue, _source, work) {
    const writer = new WaitingWriter(queue);
    const result = await work(writer);
    await writer.flush();
    return result;
  },
  answer: (_queue, { created }) => ({ queued: created }),
};

class WaitingWriter extends PostWriter {
  readonly #queue: LockedQueue;
  #staged: Posting[][] = [];

  constructor(queue: LockedQueue) {
    super();
    this.#queue = queue;
  }

  async lookUp(): Promise<void> {}

  stage(postings: Posting[]): Counts {
    this.#staged.push(postings);
    return { ...noCounts(), created: postings.length };
  }

  async flush(): Promise<void> {
    const { trx, datasourceId, tsn } = this.#queue;
    const postings = this.#staged.splice(0).flat();
    const count = postings.length;
    if (count === 0) return;
    await sql`
      with counted as (
        update odp.queues
        set waiting_postings = waiting_postings + ${count}, last_posting = last_posting + ${count}, last_tsn = ${tsn}
        where datasource_id = ${datasourceId}
        returning last_posting)
      insert into odp.waiting_postings (datasource_id, tsn, id, subarea, action, key, line)
      select ${datasourceId}::integer, ${tsn}::bigint, generate_series(last_posting - ${count} + 1, last_posting),
        unnest(${postings.map(({ key }) => subareaOf(key))}::smallint[]),
        unnest(${textArray(postings.map(({ action }) => action))}),
        unnest(${textArray(postings.map(({ key }) => key))}),
        unnest(${textArray(postings.map(({ line }) => line))})
      from counted`.execute(trx);
  }
}
