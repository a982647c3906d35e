/** A row's values as text, in the order of the request's fields. */
export type Values = (string | null)[];

/** What a destination takes or rejects as a whole: a row, with the before image that came ahead of it. */
export interface DeliveredChange {
  /** The row's place in its request, from 0. */
  at: number;
  /** The row's ODQ_CHANGEMODE. `counter` is its ODQ_ENTITYCNTR. */
  mode: string;
  counter: number;
  row: Values;
  before?: Values | undefined;
  /** Only for a history. */
  stamp?: Stamp | undefined;
}

/** Where in its queue a change stands. */
export interface Stamp {
  position: number;
  tsn: string;
}

/**
 * Returns a function that turns a request's rows into changes, batch by batch. It keeps state, since a batch may end
 * between a before image and its after image.
 */
export function pairImages(): (rows: Values[], offset: number) => DeliveredChange[] {
  let before: DeliveredChange | undefined;
  return (rows, offset) => {
    const changes: DeliveredChange[] = [];
    for (const [index, row] of rows.entries()) {
      const counter = Number(row.pop());
      const change = { at: offset + index, mode: row.pop()!, counter, row, before: before?.row };
      before = change.mode === "U" && counter === -1 ? change : undefined;
      if (!before) changes.push(change);
    }
    return changes;
  };
}
