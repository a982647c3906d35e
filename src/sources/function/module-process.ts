import { fork } from "node:child_process";
import type { EventEmitter } from "node:events";
import inspector from "node:inspector";
import { Worker } from "node:worker_threads";
import type { ToModule } from "./module-messages.ts";

const host = new URL("./module-host.js", import.meta.url);

export interface ModuleProcess {
  /** Emits `message`, `error`, and `exit` with a code and a signal. */
  events: EventEmitter;
  send(message: ToModule): void;
  kill(): void;
}

/**
 * A module gets a process of its own, since a thread that runs out of memory can take its whole process along.
 * Under the inspector it gets a thread, which the debugger attaches to by itself.
 */
export function startModule(module: URL, name: string): ModuleProcess {
  if (inspector.url()) {
    const thread = new Worker(host, { argv: [module.href], name });
    return { events: thread, send: (message) => thread.postMessage(message), kill: () => void thread.terminate() };
  }
  const child = fork(host, [module.href, String(process.pid)], {
    serialization: "advanced",
    stdio: ["ignore", "inherit", "inherit", "ipc"],
  });
  // A message fails only if the process has ended, which its exit reports with the cause.
  return { events: child, send: (message) => child.send(message, () => {}), kill: () => child.kill("SIGKILL") };
}
