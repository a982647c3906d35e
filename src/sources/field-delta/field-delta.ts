import type { Clock } from "../../model/clock.ts";
import type { Column, DataSource } from "../../model/datasource.ts";
import { extractorDefaults, type FieldDelta } from "../../model/extractor-sources.ts";
import { type Posting, postingsPerBatch } from "../../model/posting.ts";
import { compilePredicate, type Predicate } from "../../model/predicate.ts";
import type { Extractor, ReadContext } from "../extractor.ts";
import { deltaScale } from "./delta-scale.ts";
import { DeltaValues } from "./delta-values.ts";
import { afterRun, type PointerHistory, pointerBefore, pointerOf } from "./pointer-history.ts";

interface FieldCursor extends PointerHistory {
  /** Where the last extraction read from. No later one goes below it, so no forgotten row comes back as new. */
  floor?: string | undefined;
  /** The first extraction found each number from the one to the other, so no late row can lie between them. */
  gapless?: [string, string] | undefined;
}

interface Options {
  source: DataSource;
  read: Extractor["read"];
  delta: FieldDelta;
  clock: Clock;
  timeZone: string;
}

const optionalStep = (text: string | undefined): bigint | undefined => (text === undefined ? undefined : BigInt(text));
const greatest = (...steps: (bigint | undefined)[]): bigint | undefined =>
  steps.reduce((most, step) => (most === undefined || (step !== undefined && step > most) ? step : most));

/** SAP's generic delta: the rows whose time stamp, day or number has reached the pointer. */
export function fieldDelta({ source, read, delta, clock, timeZone }: Options): Extractor<FieldCursor>["extract"] {
  const column = source.column(delta.field);
  const [field, scale] = [column.name, deltaScale(column)!];
  const { lateCommitSeconds = extractorDefaults.lateCommitSeconds } = delta;
  const [lower, upper] = [BigInt(delta.lowerSafetyInterval ?? 0), BigInt(delta.upperSafetyInterval ?? 0)];
  const bound = (op: "ge" | "lt", step: bigint): Predicate => ({ op, field, value: scale.valueAt(step) });

  function floorAfter(cursor: FieldCursor): bigint | undefined {
    let stood = pointerBefore(cursor, lateCommitSeconds);
    // Before its first move a pointer of time would have stood that much earlier. Nothing tells that of a number.
    if (stood === undefined && scale.time && cursor.moves[0]) {
      stood = BigInt(cursor.moves[0].step) - BigInt(Math.ceil(lateCommitSeconds / scale.time.stepSeconds));
    }
    if (stood === undefined) return optionalStep(cursor.floor);
    return greatest(stood - lower, optionalStep(cursor.floor ?? cursor.gapless?.[1]));
  }

  function fromFloor(floor: bigint | undefined, gapless: FieldCursor["gapless"]): Predicate[] {
    if (floor !== undefined) return [bound("ge", floor)];
    return gapless ? [{ op: "or", of: [bound("lt", BigInt(gapless[0])), bound("ge", BigInt(gapless[1]))] }] : [];
  }

  async function* rowsWithin(
    bounds: Predicate[],
    columns: Column[],
    seen: DeltaValues,
    context: ReadContext,
  ): AsyncGenerator<Posting[]> {
    const predicate: Predicate = { op: "and", of: bounds };
    const isWithin = compilePredicate(source, predicate);
    const wanted = { predicate, columns: [...new Set([...columns, column])], packageSize: postingsPerBatch };
    for await (const postings of read(wanted, context)) {
      yield postings.filter(({ line }) => {
        const value = line.split("\t", column.slot + 1)[column.slot]!;
        return isWithin(() => value) && seen.add(value);
      });
    }
  }

  const highestStep = ({ highest }: DeltaValues): bigint | undefined => (highest ? scale.stepOf(highest) : undefined);

  return async function* (cursor, context) {
    const began = clock.now();
    const floor = cursor && floorAfter(cursor);
    const bounds = fromFloor(floor, cursor?.gapless);
    let newest = scale.time?.now(began, timeZone);
    if (upper > 0n && !scale.time) {
      const survey = new DeltaValues(column);
      for await (const _ of rowsWithin(bounds, source.keyColumns, survey, context)) context.signal.throwIfAborted();
      newest = highestStep(survey) ?? 0n;
    }
    const ceiling = newest === undefined ? undefined : greatest(newest - upper, cursor && pointerOf(cursor));
    if (upper > 0n) bounds.push(bound("lt", ceiling! + 1n));

    const seen = new DeltaValues(column, !cursor && !scale.time && !column.decimals);
    yield* rowsWithin(bounds, source.transferred, seen, context);

    // A row dated in the future must not carry the pointer past the rows that are still to come.
    const highest = highestStep(seen);
    const reached = highest !== undefined && ceiling !== undefined && highest > ceiling ? ceiling : highest;
    const history = afterRun(
      cursor,
      { began: began.getTime(), ended: clock.now().getTime(), reached },
      lateCommitSeconds,
    );
    const [pointer, run] = [pointerOf(history), seen.gapless()];
    context.details.deltaField = {
      field,
      readFrom: floor === undefined ? null : scale.valueAt(floor),
      pointer: pointer === undefined ? null : scale.valueAt(pointer),
    };
    const gapless = cursor?.gapless ?? (run && [String(run.first), String(run.last - lower)]);
    return { cursor: { ...history, floor: floor?.toString(), gapless }, complete: bounds.length === 0 };
  };
}
