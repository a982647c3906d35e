import type { LimitFunction } from "p-limit";

/** Stops waiting for work that takes no signal. The work itself goes on. */
export function untilAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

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

/** Milliseconds between looks at something that another instance may be doing. */
export function* pollingPauses(): Generator<number, never> {
  for (let pause = 5; ; pause = Math.min(pause * 1.3, 100)) yield pause;
}
