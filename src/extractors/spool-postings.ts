import { spool } from "../formats/spool.ts";
import { wholeLines } from "../formats/whole-lines.ts";
import type { Posting } from "../model/posting.ts";
import type { Caller } from "./extractor.ts";

/** What a source gave, kept outside memory so that it can be gone through more than once. */
export interface SpooledPostings {
  count: number;
  /** No key can repeat among rows whose keys only rise. */
  ascending: boolean;
  batches(): AsyncIterable<Posting[]>;
  close(): Promise<void>;
}

/** Neither a key nor a line holds this. */
const separator = "\0";

export async function spoolPostings(batches: AsyncIterable<Posting[]>, caller: Caller): Promise<SpooledPostings> {
  let [count, ascending] = [0, true];
  let lastKey: string | undefined;

  async function* spell(): AsyncGenerator<Buffer> {
    for await (const postings of batches) {
      caller.signal.throwIfAborted();
      let text = "";
      for (const { action, at, key, line } of postings) {
        text += `${action === "delete" ? -at : at}${separator}${key}${separator}${line}\n`;
        if (action === "delete") continue;
        ascending &&= lastKey === undefined || key > lastKey;
        lastKey = key;
      }
      count += postings.length;
      caller.onProgress(postings.length);
      yield Buffer.from(text);
    }
  }

  const spooled = await spool(spell());
  return {
    count,
    ascending,
    close: spooled.close,
    async *batches() {
      for await (const piece of wholeLines(spooled.read())) {
        caller.signal.throwIfAborted();
        yield piece
          .toString("utf8", 0, piece.length - 1)
          .split("\n")
          .map(parse);
      }
    },
  };
}

function parse(text: string): Posting {
  const keyStart = text.indexOf(separator) + 1;
  const lineStart = text.indexOf(separator, keyStart) + 1;
  return {
    action: text.startsWith("-") ? "delete" : "put",
    key: text.slice(keyStart, lineStart - 1),
    line: text.slice(lineStart),
    at: Math.abs(Number(text.slice(0, keyStart - 1))),
  };
}
