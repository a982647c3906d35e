import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { builtCommand, root } from "./paths.ts";

const separator = "\u001e";

interface WalkThrough {
  /** From the project's root. */
  page: string;
  /** The section to run, with its subsections. */
  heading: string;
  /** Stands in for localhost:8000. */
  url: string;
  env?: Record<string, string>;
  /** Where the commands run. By default an empty folder. */
  folder?: string;
  /** What `odp` runs. By default the checkout's build. */
  program?: string;
}

/**
 * Runs the `sh` blocks of a section as written, in one shell, where `odp` is the built command.
 * A `json`, `csv` or `text` block after one is what it must print, apart from white space. `…` stands for anything.
 */
export async function runWalkThrough({ page, heading, url, env, folder, program }: WalkThrough) {
  const steps = stepsOf(await readFile(join(root, page), "utf8"), heading);
  expect(steps.length, `steps under "${heading}"`).toBeGreaterThan(0);
  const script = [
    "set -eo pipefail",
    `odp() { "${process.execPath}" "${program ?? builtCommand}" "$@"; }`,
    ...steps.map(({ commands }) => `${commands}\nprintf '${separator}'`),
  ].join("\n");
  const cwd = folder ?? (await mkdtemp(join(tmpdir(), "walk-through-")));
  try {
    const local = script.replaceAll(/(?:localhost|127\.0\.0\.1):8000/g, new URL(url).host);
    const options = { cwd, env: { ...process.env, ODP_URL: url, ...env }, maxBuffer: 2 ** 28 };
    const printed = (await promisify(execFile)("bash", ["-c", local], options)).stdout.split(separator);
    for (const [index, { commands, output }] of steps.entries()) {
      const actual = printed[index]!;
      if (output === undefined) expect(actual, commands).not.toContain("urn:odp:problem");
      else if (!fits(actual, output)) expect(actual.slice(0, 5000), commands).toBe(output);
    }
    return printed;
  } finally {
    if (!folder) await rm(cwd, { recursive: true });
  }
}

function stepsOf(markdown: string, heading: string) {
  const steps: { commands: string; output?: string }[] = [];
  let level = 0;
  for (const [, language, block, marks, title] of markdown.matchAll(/^```(\w*)\n(.*?)^```$|^(#+) ([^\n]*)/gms)) {
    if (title === heading) level = marks!.length;
    else if (marks && marks.length <= level) break;
    else if (level > 0 && language === "sh") steps.push({ commands: block! });
    else if (steps.length > 0 && ["json", "csv", "text"].includes(language!)) steps.at(-1)!.output ??= block;
  }
  return steps;
}

function fits(actual: string, expected: string) {
  const squeeze = (text: string) => text.replaceAll(/\s+/g, "").replaceAll(/(?:localhost|127\.0\.0\.1):\d+/g, "host");
  const [text, parts] = [squeeze(actual), squeeze(expected).split("…")];
  let at = 0;
  for (const part of parts) {
    at = text.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return text.startsWith(parts[0]!) && text.endsWith(parts.at(-1)!) && (parts.length > 1 || text === parts[0]);
}
