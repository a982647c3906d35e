import { spawn } from "node:child_process";
import { closeSync, existsSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import { PostgresClient } from "../../postgres/client.ts";
import type { Account } from "./postgres-installation.ts";

/**
 * Runs a program until standard input closes, which it does however Node dies. SIGINT is Postgres's fast shutdown.
 * If nobody reads standard output any more, Node is gone, and the wrapper removes the temporary folder in its place.
 */
const wrapper = `
  leftovers=$1; shift
  exec 9<&0
  "$@" </dev/null 9<&- &
  program=$!
  { read -r _; while kill -INT "$program"; do sleep 1; done; } <&9 >/dev/null 2>&1 &
  watcher=$!
  wait "$program"; status=$?
  kill "$watcher"
  trap '' PIPE
  echo 2>/dev/null || rm -rf -- "$leftovers"
  exit "$status"
`;
const keptLogCharacters = 2000;

export interface Launch {
  program: string;
  /** Gets the paths under which the program finds its cluster and its socket folder. */
  args(cluster: string, socketFolder: string): string[];
  cluster: string;
  socketFolder: string;
  account: Account | undefined;
}

export interface PostgresProcess {
  /** Settles with the end of the program's log, once it is gone. */
  ended: Promise<{ succeeded: boolean; log: string }>;
  stop(): Promise<void>;
}

export function launch({ program, args, cluster, socketFolder, account }: Launch): PostgresProcess {
  // A borrowed account cannot walk down to a folder under /root. It is handed the open folders, which stay closed to others.
  const handed = account && existsSync("/proc/self/fd") ? [openSync(cluster, "r"), openSync(socketFolder, "r")] : [];
  const programArgs = handed.length > 0 ? args("/proc/self/fd/3", "/proc/self/fd/4") : args(cluster, socketFolder);
  const child = spawn("/bin/sh", ["-c", wrapper, "odp-postgres", socketFolder, program, ...programArgs], {
    ...account,
    cwd: "/",
    env: { PATH: "/usr/bin:/bin", LC_ALL: "C", LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
    stdio: ["pipe", "pipe", "pipe", ...handed],
    // Ctrl-C must not reach the database before the service has finished its calls.
    detached: true,
  });
  for (const descriptor of handed) closeSync(descriptor);

  let log = "";
  child.stdout!.resume();
  child.stderr!.setEncoding("utf8").on("data", (text) => {
    log = (log + text).slice(-keptLogCharacters);
  });
  const ended: PostgresProcess["ended"] = new Promise((resolve) => {
    child.on("error", (error) => resolve({ succeeded: false, log: error.message }));
    child.on("close", (status) => resolve({ succeeded: status === 0, log: log.trim() }));
  });
  return {
    ended,
    async stop(): Promise<void> {
      child.stdin!.destroy();
      await ended;
    },
  };
}

const pollMs = 20;
const retryMs = 250;
const restartMs = 1000;
const predecessorWaitMs = 30_000;
const predecessorRuns = /lock file .* already exists|shared memory block .* is still in use/;

/** Starts the server, starts it again whenever it dies, and returns the way to stop it. */
export async function superviseServer(server: Launch, connection: pg.ClientConfig): Promise<() => Promise<void>> {
  let current = await start(server, connection);
  const stopping = new AbortController();
  const supervision = (async (): Promise<void> => {
    for (;;) {
      await current.ended;
      await sleep(restartMs, undefined, { signal: stopping.signal }).catch(() => {});
      if (stopping.signal.aborted) return;
      current = launch(server);
    }
  })();
  return async () => {
    stopping.abort();
    await current.stop();
    await supervision;
  };
}

async function start(server: Launch, connection: pg.ClientConfig): Promise<PostgresProcess> {
  const deadline = Date.now() + predecessorWaitMs;
  for (;;) {
    const started = launch(server);
    const log = await awaitReadiness(started, connection);
    if (log === undefined) return started;
    // The server of a service that was killed a moment ago may still be shutting down.
    if (!predecessorRuns.test(log) || Date.now() > deadline) throw new Error(`Postgres did not start:\n${log}`);
    await sleep(retryMs);
  }
}

/** Returns the server's log if it ends instead. There is no time limit, since crash recovery takes what it takes. */
async function awaitReadiness(started: PostgresProcess, connection: pg.ClientConfig): Promise<string | undefined> {
  for (;;) {
    const end = await Promise.race([started.ended, sleep(pollMs)]);
    if (end) return end.log;
    const client = new PostgresClient(connection);
    try {
      await client.connect();
      await client.end();
      return undefined;
    } catch {
      // It is not listening yet, or still recovering.
    }
  }
}
