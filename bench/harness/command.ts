import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { builtCommand } from "../../test/support/paths.ts";
import { type Bench, password } from "./bench.ts";

const printPeak = `data:text/javascript,import { readFileSync } from "node:fs";
  process.on("exit", () => console.error(/VmHWM:\\s*(\\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]));`;

/** Runs `odp` against a service. Gives what it printed, and its peak resident memory in MB. */
export async function runOdp(url: string, ...args: string[]): Promise<{ stdout: string; peakRss: number }> {
  const env = environmentFor(url);
  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    ["--import", printPeak, builtCommand, ...args],
    {
      env,
    },
  );
  return { stdout, peakRss: (Number(stderr.trim().split("\n").at(-1)) * 1024) / 1e6 };
}

/** Starts a follower, and waits until it has loaded something. Gives a function that stops it. */
export async function followWithOdp(url: string, ...args: string[]): Promise<() => Promise<unknown>> {
  const command = [builtCommand, ...args, "--follow", "--json"];
  const child = spawn(process.execPath, command, { env: environmentFor(url), stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  await Promise.race([
    once(child.stdout, "data"),
    exited.then(() => Promise.reject(new Error(`odp ${args[0]} ended.`))),
  ]);
  return () => (child.kill() ? exited : Promise.resolve());
}

function environmentFor(url: string): NodeJS.ProcessEnv {
  return { ...process.env, ODP_URL: url, ODP_USER: "admin", ODP_PASSWORD: password };
}

export async function scratchFolder(bench: Bench): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "odp-bench-"));
  bench.onClose(() => rm(folder, { recursive: true }));
  return folder;
}
