export type TextFormat = "csv" | "ndjson";

/** Whole rows of a response, as the provider's own bytes. */
export interface RowBatch {
  /** The first line of CSV. NDJSON has none. */
  header: Buffer;
  bytes: Buffer;
  /** Where each row starts, and then where the last one ends. */
  bounds: number[];
  /** The response ends with it. */
  isLast: boolean;
}

const [newline, quote] = [0x0a, 0x22];
/** A package is counted in rows, and a row can have many megabytes. So memory is bounded here, by bytes. */
const batchBytes = 4 * 1024 * 1024;

/** Cuts a response into batches. The last one may have no rows. */
export async function* rowBatches(body: AsyncIterable<Uint8Array>, format: TextFormat): AsyncGenerator<RowBatch> {
  let header = format === "csv" ? undefined : Buffer.alloc(0);
  let [held, heldBytes, enough]: [Uint8Array[], number, number] = [[], 0, batchBytes];
  const cut = (isLast: boolean): RowBatch => {
    const bytes = Buffer.concat(held);
    const bounds = rowBounds(bytes, format);
    header ??= Buffer.from(bytes.subarray(0, bounds.length > 1 ? bounds.splice(0, 2, bounds[1]!)[1] : 0));
    held = [bytes.subarray(bounds.at(-1))];
    heldBytes = held[0]!.length;
    // Doubling keeps a very long row from being searched again and again.
    enough = Math.max(batchBytes, 2 * heldBytes);
    return { header, bytes, bounds, isLast };
  };
  for await (const piece of body) {
    held.push(piece);
    heldBytes += piece.length;
    if (heldBytes >= enough) yield cut(false);
  }
  yield cut(true);
}

function rowBounds(bytes: Buffer, format: TextFormat): number[] {
  const bounds = [0];
  let [nextQuote, quoted] = [format === "csv" ? bytes.indexOf(quote) : -1, false];
  for (let end = bytes.indexOf(newline); end >= 0; end = bytes.indexOf(newline, end + 1)) {
    for (; nextQuote >= 0 && nextQuote < end; nextQuote = bytes.indexOf(quote, nextQuote + 1)) quoted = !quoted;
    if (!quoted) bounds.push(end + 1);
  }
  return bounds;
}

/** Parses a batch of CSV. `forEmpty` says for each column what an empty, unquoted value stands for. */
export function csvValues({ bytes, bounds }: RowBatch, forEmpty: ("" | null)[]): (string | null)[][] {
  const rows: (string | null)[][] = [];
  for (let row = 1; row < bounds.length; row++) {
    const line = bytes.toString("utf8", bounds[row - 1], bounds[row]! - 1);
    const values: (string | null)[] = [];
    for (let start = 0, end = 0; start <= line.length; start = end + 1) {
      if (line.charCodeAt(start) === quote) {
        for (end = start; line.charCodeAt(end) === quote; ) end = line.indexOf('"', end + 1) + 1;
        values.push(line.slice(start + 1, end - 1).replaceAll('""', '"'));
      } else {
        end = line.indexOf(",", start);
        if (end < 0) end = line.length;
        values.push(end > start ? line.slice(start, end) : forEmpty[values.length]!);
      }
    }
    rows.push(values);
  }
  return rows;
}
