import type { LimitFunction } from "p-limit";
import { untilAborted } from "./until-aborted.ts";

/** Waits for a place under a limit, and gives the way to leave it. */
export async function takeSlot(limit: LimitFunction, signal: AbortSignal): Promise<() => void> {
  const taken = new Promise<() => void>((enter) => void limit(() => new Promise<void>((leave) => enter(leave))));
  try {
    return await untilAborted(taken, signal);
  } catch (error) {
    void taken.then((leave) => leave());
    throw error;
  }
}
