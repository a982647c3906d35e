/** Where the pointer of a `field` delta has stood. Steps are decimal text, since JSON has no big integers. */
export interface PointerHistory {
  /** When the last extraction began, in milliseconds. */
  lastRun: number;
  /** Oldest first, each with the time by which the pointer had got there. */
  moves: { at: number; step: string }[];
}

export function pointerOf({ moves }: PointerHistory): bigint | undefined {
  const last = moves.at(-1);
  return last && BigInt(last.step);
}

/**
 * A row that the last extraction could not see committed after that began. So it took its value at most `lateSeconds`
 * before, and that value is not below where the pointer stood then. Gives nothing if there was no pointer yet.
 */
export function pointerBefore(history: PointerHistory, lateSeconds: number): bigint | undefined {
  if (lateSeconds === 0) return pointerOf(history);
  return pointerOf({ ...history, moves: history.moves.filter(({ at }) => at <= history.lastRun - lateSeconds * 1000) });
}

/** Adds a run, and forgets the moves that no later run will go back to. The pointer never moves back. */
export function afterRun(
  history: PointerHistory | undefined,
  { began, ended, reached }: { began: number; ended: number; reached: bigint | undefined },
  lateSeconds: number,
): PointerHistory {
  const pointer = history && pointerOf(history);
  const moves = [...(history?.moves ?? [])];
  if (reached !== undefined && (pointer === undefined || reached > pointer))
    moves.push({ at: ended, step: String(reached) });
  const oldestNeeded = moves.findLastIndex(({ at }) => at <= began - lateSeconds * 1000);
  return { lastRun: began, moves: moves.slice(Math.max(oldestNeeded, 0)) };
}
