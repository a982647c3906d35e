import { printable } from "./printable.ts";

const redrawMilliseconds = 200;
const spinner = "|/-\\";

let timer: NodeJS.Timeout | undefined;
let text = "";
let drawn = false;

/** Says what is going on, in one line of standard error that is drawn only at a terminal, and only if the work takes a while. */
export function showProgress(message: string): void {
  text = message;
  if (timer || !process.stderr.isTTY || process.env.TERM === "dumb") return;
  const startedAt = performance.now();
  let turns = 0;
  timer = setInterval(() => {
    const seconds = Math.floor((performance.now() - startedAt) / 1000);
    const line = `${spinner[turns++ % spinner.length]} ${printable(text)} (${seconds} s)`;
    process.stderr.write(`\r${line.slice(0, (process.stderr.columns || 80) - 1)}\x1b[K`);
    drawn = true;
  }, redrawMilliseconds).unref();
}

/** Printing does this by itself. */
export function endProgress(): void {
  clearInterval(timer);
  timer = undefined;
  if (drawn) process.stderr.write("\r\x1b[K");
  drawn = false;
}
