import { onTestFinished } from "vitest";
import { createTestDatabase } from "../support/database.ts";
import { builtCommand } from "../support/paths.ts";
import { startNode } from "../support/processes.ts";
import { Api } from "../support/provider.ts";

export const MiB = 1024 * 1024;

/** The built service in a process of its own, for one test. Its heap is capped, so a glut ends it. */
export async function startService(env: NodeJS.ProcessEnv = {}) {
  const database = env.DATABASE_URL ? undefined : await createTestDatabase();
  if (database) onTestFinished(database.drop);
  const serve = [builtCommand, "serve", "--port", "0", "--json", "--no-demo", "--log-level", "error"];
  const service = startNode(["--max-old-space-size=256", ...serve], { env: { DATABASE_URL: database?.url, ...env } });
  const api = new Api(JSON.parse((await service.printed(/^\{.*\n/))[0]).url);
  const metric = async (name: string) => Number((await api.get("/metrics")).split(`\n${name} `)[1].split("\n")[0]);
  return { api, output: service.output, child: service.child, printed: service.printed, metric };
}
