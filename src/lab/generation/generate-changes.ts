import { setImmediate } from "node:timers/promises";
import { definitionChanged } from "../../catalog/catalog.ts";
import type { DataSource } from "../../model/datasource.ts";
import { OdpError } from "../../model/errors.ts";
import { carriesDeletes } from "../../model/images.ts";
import type { Posting } from "../../model/posting.ts";
import { rowEncoder } from "../../model/row-encoder.ts";
import { RowErrors } from "../../model/row-errors.ts";
import { postChanges, requirePush } from "../../provider/post-changes.ts";
import type { Provider } from "../../provider/provider.ts";
import { SeededRandom } from "../../random/seeded-random.ts";
import { changeModeColumn } from "../../types/field.ts";
import { type Line, unescapeValue } from "../../types/line.ts";
import type { Recipe } from "../lab-types.ts";
import { sampleRows, unusedKeys } from "./choose-rows.ts";
import { RowMaker, type Values } from "./row-maker.ts";

const valuesPerBatch = 10_000;

/** Posts made-up changes, all or none. The same recipe on the same rows gives the same changes. */
export async function generateChanges(
  provider: Provider,
  source: DataSource,
  recipe: Recipe,
): ReturnType<typeof postChanges> {
  const { seed, creates, updates, deletes, awkward } = recipe;
  const db = provider.queues.db.sql;
  const maker = new RowMaker(source, new SeededRandom(seed), awkward);
  requirePush(source);
  requireDeliverable(source, maker, recipe);
  const stored = await sampleRows(db, source, seed, updates + deletes);
  requireRows(source, stored.length + creates, recipe);
  const keys = source.keyed ? await unusedKeys(db, source, maker, creates) : [];
  return postChanges(provider, source.name, {
    read(current) {
      if (current.id !== source.id || current.version !== source.version) throw definitionChanged(source);
      return encode(source, changes(source, maker, recipe, keys, stored));
    },
    // Rows are made while they are written, and never all held.
    bytes: Infinity,
    numbering: "row",
  });
}

function requireDeliverable(source: DataSource, maker: RowMaker, { updates, deletes }: Recipe): void {
  const process = `has the delta process ${source.definition.deltaProcess}`;
  const refuse = (reason: string, what: string): never => {
    throw new OdpError("invalid-request", `${source.name} ${reason}, so it takes no ${what}. Leave them out.`);
  };
  if (deletes > 0 && !carriesDeletes(source.process)) refuse(process, "deletes");
  if (updates > 0 && source.process === "NEWD") refuse(process, "updates");
  if (updates > 0 && maker.editable.length === 0) refuse("transfers nothing but its key", "updates");
}

function requireRows({ name }: DataSource, rows: number, { updates, deletes }: Recipe): void {
  if (rows >= Math.max(deletes, Math.min(updates, 1))) return;
  const wanted = deletes > rows ? `${deletes} deletes` : "an update";
  throw new OdpError("invalid-request", `${name} would have ${rows} rows, too few for ${wanted}. Add creates.`);
}

/** Creates, then updates, then deletes. New rows are touched only if the stored ones do not suffice. */
function* changes(
  source: DataSource,
  maker: RowMaker,
  recipe: Recipe,
  keys: string[],
  stored: Line[],
): Generator<Values> {
  const { creates, updates, deletes } = recipe;
  const targets: (Line | Values)[] = [...stored];
  const target = (at: number): Values =>
    typeof targets[at] === "string" ? source.valuesOf(targets[at]) : targets[at]!;
  for (let made = 0; made < creates; made++) {
    const key: Values = [];
    for (const [at, value] of keys[made]?.split("\t").entries() ?? [])
      key[source.keyColumns[at]!.slot] = unescapeValue(value);
    const row = maker.row(key);
    if (targets.length < updates + deletes) targets.push(row);
    yield row;
  }
  const survivors = targets.length - deletes;
  for (let made = 0; made < updates; made++) {
    const at = made % (survivors || targets.length);
    const row = maker.edited(target(at));
    targets[at] = row;
    yield row;
  }
  for (let at = survivors; at < targets.length; at++) yield [...target(at), "D"];
}

async function* encode(source: DataSource, rows: Iterable<Values>): AsyncGenerator<Posting[]> {
  const errors = new RowErrors("row");
  const encodeRow = rowEncoder(source, [...source.slots, changeModeColumn], errors, true, true);
  const batch: Posting[] = [];
  let at = 0;
  for (const row of rows) {
    const posting = encodeRow(row, ++at);
    errors.throwIfAny();
    if (batch.push(posting!) * source.slots.length < valuesPerBatch) continue;
    yield batch.splice(0);
    await setImmediate();
  }
  yield batch;
}
