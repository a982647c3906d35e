import { builtCommand } from "../support/paths.ts";
import { startNode } from "../support/processes.ts";

interface Surroundings {
  env?: Record<string, string>;
  input?: string;
  cwd?: string;
}

/** The built command, pointed at a provider. */
export function odpFor(provider: { url: string }) {
  function start(args: string[], { env, input, cwd }: Surroundings = {}) {
    const started = startNode([builtCommand, ...args], { cwd, env: { ODP_URL: provider.url, ...env } });
    started.child.stdin!.end(input);
    return started;
  }
  async function run(args: string[], surroundings?: Surroundings) {
    const { ended, output } = start(args, surroundings);
    return { code: await ended, ...output };
  }
  return { start, run };
}
