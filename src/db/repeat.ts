/**
 * Starts a round at each interval, unless the last one is still running. It keeps no process alive.
 * A round that fails is dropped, as the next one tries again. Returns the way to stop.
 */
export function repeat(milliseconds: number, round: () => Promise<unknown>): () => void {
  let running = false;
  const timer = setInterval(async () => {
    if (running) return;
    running = true;
    await round().catch(() => {});
    running = false;
  }, milliseconds).unref();
  return () => clearInterval(timer);
}
