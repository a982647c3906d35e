import { setImmediate } from "node:timers/promises";

/** A body or file that has arrived whole, and can be read any number of times. */
export interface Payload {
  size: number;
  /** Its bytes from the start, in pieces small enough to work through without stalling other callers. */
  read(): AsyncIterable<Buffer>;
}

export const pieceBytes = 256 * 1024;

export function payloadOf(bytes: Buffer): Payload {
  return {
    size: bytes.length,
    async *read() {
      for (let at = 0; at < bytes.length; at += pieceBytes) {
        if (at > 0) await setImmediate();
        yield bytes.subarray(at, at + pieceBytes);
      }
    },
  };
}

export async function readWhole(payload: Payload): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for await (const piece of payload.read()) pieces.push(piece);
  return pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces);
}
