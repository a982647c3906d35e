/** Lets one loop sleep until there is work for it, or a time has passed. */
export class Wakeup {
  #wake: (() => void) | undefined;
  #isRequested = false;

  /** Wakes the loop, and leaves it a note that somebody waits for it. */
  request(): void {
    this.#isRequested = true;
    this.wake();
  }

  takeRequest(): boolean {
    const isRequested = this.#isRequested;
    this.#isRequested = false;
    return isRequested;
  }

  wake(): void {
    this.#wake?.();
  }

  sleep(milliseconds: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", wake);
        this.#wake = undefined;
        resolve();
      };
      const timer = setTimeout(wake, signal.aborted ? 0 : milliseconds);
      signal.addEventListener("abort", wake);
      this.#wake = wake;
    });
  }
}
