import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { findInstallation } from "../../src/store/db/engines/postgres-installation.ts";
import { odpFor } from "../cli/odp.ts";
import { createTestDatabase, queryOnce } from "../support/database.ts";
import { builtCommand } from "../support/paths.ts";
import { startNode, temporaryFolder } from "../support/processes.ts";
import { Api } from "../support/provider.ts";

export async function ownDatabase() {
  const database = await createTestDatabase({ plain: true });
  onTestFinished(() => database.drop());
  return { url: database.url, sql: (statement: string) => queryOnce(database.url, statement) };
}

/** The service as a process of its own with the source `erp`, so that it can be killed, and its log and folders searched. */
export async function ownService(sourceUrl: string) {
  const [database, folder, api] = [await ownDatabase(), temporaryFolder(), new Api()];
  const runs: ReturnType<typeof startNode>[] = [];
  async function start() {
    const port = api.url ? new URL(api.url).port : "0";
    const env = { DATABASE_URL: database.url, TMPDIR: folder, ODP_LOG_LEVEL: "debug" };
    runs.push(
      startNode([builtCommand, "serve", "--port", port, "--json", "--source", `erp=${sourceUrl}`], {
        env,
        cwd: folder,
      }),
    );
    api.url = JSON.parse((await runs.at(-1)!.printed(/\{"url".*\n/))[0]).url;
  }
  await start();
  return {
    api,
    database,
    folder,
    odp: odpFor(api),
    log: () => runs.map(({ output }) => output.stdout + output.stderr).join(""),
    async killAndRestart() {
      runs.at(-1)!.child.kill("SIGKILL");
      await runs.at(-1)!.ended;
      await start();
    },
  };
}

export async function dumpOf(url: string) {
  const pgDump = join((await findInstallation())!.binFolder, "pg_dump");
  return (await promisify(execFile)(pgDump, [url], { maxBuffer: 1e9 })).stdout;
}

export function filesIn(folder: string) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => join(parentPath, name));
}

export const textIn = (folder: string) =>
  filesIn(folder)
    .map((path) => readFileSync(path, "latin1"))
    .join("\n");
