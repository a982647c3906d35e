import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

interface NodeProcess {
  child: ChildProcess;
  output: { stdout: string; stderr: string };
  /** The exit code, or null after a fatal signal. */
  ended: Promise<number | null>;
  /** Waits until standard output matches, and fails if the process ends first. */
  printed(pattern: RegExp): Promise<RegExpExecArray>;
}

/** Starts Node, and ends it with the current test at the latest. It inherits none of the service's settings. */
export function startNode(args: string[], options: SpawnOptions = {}): NodeProcess {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(ODP_|DATABASE_URL$)/.test(name));
  const child = spawn(process.execPath, args, {
    ...options,
    env: { ...Object.fromEntries(inherited), ...options.env },
  });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream]!.setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const ended = once(child, "close").then(([code]) => code as number | null);
  onTestFinished(async () => {
    child.kill();
    await ended;
  });
  async function printed(pattern: RegExp) {
    while (!pattern.test(output.stdout)) {
      const more = await Promise.race([once(child.stdout!, "data"), ended.then(() => undefined)]);
      if (!more) throw new Error(`The process ended without printing ${pattern}:\n${output.stdout}${output.stderr}`);
    }
    return pattern.exec(output.stdout)!;
  }
  return { child, output, ended, printed };
}

/** A folder that is removed after the current test. */
export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "odp-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}
