/** A position in a source's write-ahead log, in bytes. A number holds the first 8 PiB exactly. */
export type Lsn = number;

const upperHalf = 2 ** 32;

export function formatLsn(position: Lsn): string {
  return `${Math.floor(position / upperHalf).toString(16)}/${(position % upperHalf).toString(16)}`;
}

export function parseLsn(text: string): Lsn {
  const [upper, lower] = text.split("/").map((half) => Number.parseInt(half, 16));
  return upper! * upperHalf + lower!;
}
