import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { builtCommand } from "../support/paths.ts";

export const password = "soak-password";

/** Two instances on one database. */
export class Cluster {
  readonly urls = ["", ""];
  /** What the instances logged as errors, and deaths that no fault caused. */
  readonly complaints: string[] = [];
  readonly #children: ChildProcess[] = [];
  #databaseUrl = "";
  #source = "";

  /** `source` is what --source takes. */
  async start(databaseUrl: string, source: string) {
    this.#source = source;
    this.#databaseUrl = databaseUrl;
    await Promise.all([this.#startInstance(0), this.#startInstance(1)]);
  }

  async killInstance(index: number) {
    await this.#kill(this.#children[index]!);
    await this.#startInstance(index);
  }

  async stop() {
    await Promise.all(this.#children.map((child) => this.#kill(child)));
  }

  async #startInstance(index: number) {
    const env = { DATABASE_URL: this.#databaseUrl, ODP_ADMIN_PASSWORD: password };
    const options = ["--port", "0", "--json", "--log-level", "error", "--source", this.#source];
    const child = spawn(process.execPath, [builtCommand, "serve", ...options], { env });
    this.#children[index] = child;
    createInterface(child.stderr).on("line", (line) => this.complaints.push(line));
    child.on("exit", (code) => child.killed || this.complaints.push(`An instance ended by itself, with code ${code}.`));
    const [line] = await once(createInterface(child.stdout), "line", { signal: AbortSignal.timeout(60_000) });
    this.urls[index] = JSON.parse(line).url;
  }

  async #kill(child: ChildProcess) {
    if (child.kill("SIGKILL")) await once(child, "exit");
  }
}
