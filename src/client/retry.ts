import { isTransient } from "./errors.ts";

export interface RetryOptions {
  /** How often to try again after a transient failure. 4 by default. */
  retries?: number | undefined;
  /** Told of each failure that will be tried again. */
  onRetry?: ((error: Error, pauseMilliseconds: number) => void) | undefined;
  signal?: AbortSignal | undefined;
}

const firstPause = 200;
const longestPause = 15_000;

/** Tries again after transient failures, with pauses that double. */
export async function withRetries<Result>(
  attempt: () => Promise<Result>,
  { retries = 4, onRetry, signal }: RetryOptions = {},
): Promise<Result> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      signal?.throwIfAborted();
      if (failures >= retries || !isTransient(error)) throw error;
      // Jitter keeps the clients of a restarted provider from all coming back at once.
      const milliseconds = Math.min(firstPause * 2 ** failures, longestPause) * (0.5 + Math.random() / 2);
      onRetry?.(error, milliseconds);
      await pause(milliseconds, signal);
    }
  }
}

export function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      if (signal?.aborted) reject(signal.reason);
      else resolve();
    };
    const timer = setTimeout(end, milliseconds);
    signal?.addEventListener("abort", end);
  });
}
