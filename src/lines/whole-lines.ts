const newline = Buffer.from("\n");

/** Cuts a stream of bytes anew so that every piece ends with a newline. */
export async function* wholeLines(
  pieces: AsyncIterable<Buffer>,
  onUnfinished?: (bytes: number) => void,
): AsyncGenerator<Buffer> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const piece of pieces) {
    const bytes = rest.length > 0 ? Buffer.concat([rest, piece]) : piece;
    const end = bytes.lastIndexOf(newline) + 1;
    if (end > 0) yield bytes.subarray(0, end);
    rest = bytes.subarray(end);
    onUnfinished?.(rest.length);
  }
  if (rest.length > 0) yield Buffer.concat([rest, newline]);
}
