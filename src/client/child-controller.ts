/** A controller that aborts with its parent. Aborting it leaves nothing behind on a parent that may live for months. */
export function childController(parent: AbortSignal | undefined): AbortController {
  const child = new AbortController();
  const abort = (): void => child.abort(parent?.reason);
  child.signal.addEventListener("abort", () => parent?.removeEventListener("abort", abort));
  parent?.addEventListener("abort", abort);
  if (parent?.aborted) abort();
  return child;
}
