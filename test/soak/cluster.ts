import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import pg from "pg";
import { clusterPath } from "../../src/db/engines/cluster-folder.ts";
import { type Engine, openEngine } from "../../src/db/engines/open-engine.ts";
import { builtCommand } from "../support/paths.ts";

export const password = "soak-password";

/** Two instances on one private Postgres, and the ways to harm them. */
export class Cluster {
  readonly urls = ["", ""];
  /** What the instances logged as errors, and deaths that no fault caused. */
  readonly complaints: string[] = [];
  readonly #children: ChildProcess[] = [];
  #engine!: Engine;

  async start() {
    this.#engine = await openEngine({ ephemeral: true, engine: "postgres" });
    await Promise.all([this.#startInstance(0), this.#startInstance(1)]);
  }

  async killInstance(index: number) {
    await this.#kill(this.#children[index]!);
    await this.#startInstance(index);
  }

  /** The engine starts it again, and it recovers from its log. */
  async killPostgres() {
    await this.#query("select");
    const pidFile = join(clusterPath(this.#engine.folder!, "postgres"), "postmaster.pid");
    process.kill(Number.parseInt(await readFile(pidFile, "utf8"), 10), "SIGKILL");
    await setTimeout(200);
    await this.#query("select");
  }

  async endConnections() {
    await this.#query("select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'odp-provider'");
  }

  async stop() {
    await Promise.all(this.#children.map((child) => this.#kill(child)));
    await this.#engine.stop();
  }

  async #startInstance(index: number) {
    const env = { DATABASE_URL: this.#engine.connection.connectionString, ODP_ADMIN_PASSWORD: password };
    const child = spawn(process.execPath, [builtCommand, "serve", "--port", "0", "--json", "--log-level", "error"], {
      env,
    });
    this.#children[index] = child;
    createInterface(child.stderr).on("line", (line) => this.complaints.push(line));
    child.on("exit", (code) => child.killed || this.complaints.push(`An instance ended by itself, with code ${code}.`));
    const [line] = await once(createInterface(child.stdout), "line", { signal: AbortSignal.timeout(60_000) });
    this.urls[index] = JSON.parse(line).url;
  }

  async #kill(child: ChildProcess) {
    if (child.kill("SIGKILL")) await once(child, "exit");
  }

  /** Waits for Postgres if it is down. */
  async #query(statement: string) {
    for (let attempts = 1; ; attempts++) {
      const client = new pg.Client(this.#engine.connection).on("error", () => {});
      try {
        await client.connect();
        return (await client.query(statement)).rows;
      } catch (error) {
        if (attempts === 600) throw error;
        await setTimeout(100);
      } finally {
        await client.end().catch(() => {});
      }
    }
  }
}
