import { sql } from "kysely";
import { objectEncoder } from "../../core/formats/json/object-rows.ts";
import type { DataSource } from "../../core/model/datasource.ts";
import { compareDefinitions } from "../../core/model/definition.ts";
import { type Counts, noCounts } from "../../core/model/derive-changes.ts";
import { hasCode, OdpError, overHttp } from "../../core/model/errors.ts";
import { findTarget, type Posting, type PostingBatches } from "../../core/model/posting.ts";
import { RowErrors } from "../../core/model/row-errors.ts";
import { subareaOf } from "../../core/model/subareas.ts";
import { capabilitiesOf } from "../../sources/kinds.ts";
import { textArray } from "../../store/db/binary-values.ts";
import type { Sql } from "../../store/db/database.ts";
import type { DefinitionChange } from "../../store/queue/definitions/define-datasource.ts";
import type { LockedQueue } from "../../store/queue/queue-locks.ts";
import { preferKeyOrder } from "../../store/queue/read-state.ts";
import type { PostWriter, Stage, UpdateMode } from "../../store/queue/write/queue-writer.ts";
import { postedRow, postingErrors, readWaiting, waitingTotals } from "./waiting-postings.ts";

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
    await writer.finish();
    return result;
  },
  answer: (_queue, { created }) => ({ queued: created }),
};

class WaitingWriter implements PostWriter {
  readonly #queue: LockedQueue;
  readonly #shared: Posting[][] = [];

  constructor(queue: LockedQueue) {
    this.#queue = queue;
  }

  async apply(batches: PostingBatches): Promise<Counts> {
    let created = 0;
    // Postgres writes one batch while the next is being read.
    let writing: Promise<void> = Promise.resolve();
    try {
      for await (const postings of batches) {
        await writing;
        writing = addWaiting(this.#queue, postings);
        writing.catch(() => {});
        created += postings.length;
      }
    } finally {
      await writing;
    }
    return { ...noCounts(), created };
  }

  async share(): Promise<Stage> {
    return (postings) => {
      this.#shared.push(postings);
      return { ...noCounts(), created: postings.length };
    };
  }

  finish(): Promise<void> {
    return addWaiting(this.#queue, this.#shared.flat());
  }
}

async function addWaiting({ trx, datasourceId, tsn }: LockedQueue, postings: Posting[]): Promise<void> {
  const count = postings.length;
  if (count === 0) return;
  const { rows } = await sql<{ last: number }>`
    update odp.queues
    set waiting_postings = waiting_postings + ${count}, last_posting = last_posting + ${count}, last_tsn = ${tsn}
    where datasource_id = ${datasourceId}
    returning last_posting as last`.execute(trx);
  const { last } = rows[0]!;
  await sql`
    insert into odp.waiting_postings (datasource_id, tsn, id, subarea, action, key, line)
    select ${datasourceId}::integer, ${tsn}::bigint, generate_series(${last - count + 1}::bigint, ${last}),
      unnest(${postings.map(({ key }) => subareaOf(key))}::smallint[]),
      unnest(${textArray(postings.map(({ action }) => action))}),
      unnest(${textArray(postings.map(({ key }) => key))}),
      unnest(${textArray(postings.map(({ line }) => line))})`.execute(trx);
}

/** Waiting postings were acknowledged. So a new definition either suits them all, or is refused even with a reset. */
export async function carryOverWaiting(
  trx: Sql,
  { previous, source }: DefinitionChange,
  reset: boolean,
): Promise<void> {
  const { count } = await waitingTotals(trx, source.id);
  if (!previous || count === 0) return;
  const refusal = (reason: string, extensions = {}): OdpError =>
    new OdpError(
      "incompatible-change",
      `${source.name} has ${count} waiting postings, and ${reason}. Move them first, by a collective run. ` +
        overHttp(`POST /v1/datasources/${encodeURIComponent(source.name)}/collective-runs`),
      extensions,
    );
  if (!isQueued(source)) throw refusal("without queued update later changes would overtake them");
  const { key, values, meaning } = compareDefinitions(previous.definition, source.definition);
  const changes = [...key, ...values, ...meaning];
  if (changes.length === 0) return;
  if (key.length > 0 || !reset) throw refusal(changes.slice(0, 5).join(", "), { changes });
  try {
    await convert(trx, previous, source);
  } catch (error) {
    if (!hasCode(error, "invalid-rows")) throw error;
    const { first, errors } = postingErrors(error);
    throw refusal(`one does not fit the new definition: ${first}`, { errors });
  }
}

async function convert(trx: Sql, previous: DataSource, source: DataSource): Promise<void> {
  const errors = new RowErrors("row");
  const encode = objectEncoder(source, errors);
  const translate = (old: Posting): Posting => {
    const kept = Object.entries(postedRow(previous, old)).filter(([name]) => findTarget(source, name));
    const posting = encode(Object.fromEntries(kept), old.at);
    if (posting && posting.key !== old.key) errors.add(old.at, "would get another key");
    errors.throwIfAny();
    return posting!;
  };
  await preferKeyOrder(trx);
  for (let batch = await readWaiting(trx, source.id, {}); batch.length > 0; ) {
    const postings = batch.map(translate);
    await sql`
      update odp.waiting_postings as waiting set action = converted.action, line = converted.line
      from unnest(
        ${postings.map(({ at }) => at)}::bigint[],
        ${textArray(postings.map(({ action }) => action))},
        ${textArray(postings.map(({ line }) => line))}) as converted (id, action, line)
      where datasource_id = ${source.id} and waiting.id = converted.id
        and waiting.id between ${batch[0]!.at} and ${batch.at(-1)!.at}`.execute(trx);
    batch = await readWaiting(trx, source.id, { after: batch.at(-1)!.at });
  }
}
