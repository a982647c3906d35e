import { execFile } from "node:child_process";
import { promisify } from "node:util";
import pg from "pg";
import { builtCommand } from "../../test/support/paths.ts";
import { type Server, startProcess } from "./server-process.ts";

export type Scenario = (bench: Bench) => Promise<void>;

/** One round of one contender. It gives its figure, and throws if the rows did not arrive. */
export type Contender = (round: number) => Promise<number>;

let databases = 0;

/** What a scenario works with. All servers run as processes of their own, on one Postgres and on loopback. */
export class Bench {
  readonly #serverUrl: string;
  readonly #scale: number;
  readonly #rounds: number;
  readonly #cleanups: (() => Promise<unknown>)[] = [];

  constructor(serverUrl: string, scale: number, rounds: number) {
    this.#serverUrl = serverUrl;
    this.#scale = scale;
    this.#rounds = rounds;
  }

  /** A number of rows, shrunk or grown by --scale. */
  size(rows: number): number {
    return Math.max(1, Math.round(rows * this.#scale));
  }

  /** The URL of a new, empty database. */
  async database(): Promise<string> {
    const name = `bench${++databases}`;
    await query(this.#serverUrl, `create database ${name}`);
    this.onClose(() => query(this.#serverUrl, `drop database ${name} with (force)`));
    return this.#serverUrl.replace(/\/\w+\?/, `/${name}?`);
  }

  /** The built service, with logins on. */
  async service({ args = [], databaseUrl }: { args?: string[]; databaseUrl?: string } = {}): Promise<Server> {
    const env = { DATABASE_URL: databaseUrl ?? (await this.database()), ODP_ADMIN_PASSWORD: password };
    const command = [builtCommand, "serve", "--port", "0", "--json", ...args];
    return this.#started(await startProcess(command, env, `admin:${password}`));
  }

  /** A server from bench/peers. */
  async peer(name: string, env: Record<string, string> = {}): Promise<Server> {
    const command = ["--import", "tsx", new URL(`../peers/${name}.ts`, import.meta.url).pathname];
    return this.#started(await startProcess(command, { DATABASE_URL: await this.database(), ...env }));
  }

  /** Runs the contenders in turn, round after round, and gives their medians. The first round only warms up. */
  async compare<Name extends string>(
    title: string,
    unit: string,
    contenders: Record<Name, Contender>,
    rounds = this.#rounds,
  ): Promise<Record<Name, number>> {
    const entries = Object.entries<Contender>(contenders).map(([name, run]) => ({
      name,
      run,
      figures: [] as number[],
    }));
    for (let round = 0; round <= Math.min(rounds, this.#rounds); round++) {
      for (const { run, figures } of round % 2 === 0 ? entries : entries.toReversed()) {
        const figure = await run(round);
        if (round > 0) figures.push(figure);
      }
    }
    console.log(`${title} (${unit}; median, least to most)`);
    for (const { name, figures } of entries) {
      const spread = `${show(Math.min(...figures))} to ${show(Math.max(...figures))}`;
      console.log(`  ${name.padEnd(44)}${show(percentile(figures, 50)).padStart(10)}   ${spread}`);
    }
    return Object.fromEntries(entries.map(({ name, figures }) => [name, percentile(figures, 50)])) as Record<
      Name,
      number
    >;
  }

  target(label: string, value: number, { atLeast, atMost }: { atLeast?: number; atMost?: number }): void {
    const met = value >= (atLeast ?? value) && value <= (atMost ?? value);
    const goal = atLeast === undefined ? `at most ${show(atMost!)}` : `at least ${show(atLeast)}`;
    console.log(`  ${met ? "met   " : "MISSED"} ${label}: ${show(value)} (${goal})`);
  }

  /** A figure that has no target. */
  note(label: string, value: number): void {
    console.log(`         ${label}: ${show(value)}`);
  }

  onClose(cleanup: () => Promise<unknown>): void {
    this.#cleanups.push(cleanup);
  }

  async close(): Promise<void> {
    while (this.#cleanups.length > 0) await this.#cleanups.pop()!();
  }

  #started(server: Server): Server {
    this.onClose(server.stop);
    return server;
  }
}

export const password = "benchmark-password";

export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** Thousands of rows a second. */
export async function rate(rows: number, work: () => Promise<unknown>): Promise<number> {
  return rows / (await seconds(work)) / 1000;
}

export function percentile(figures: number[], percent: number): number {
  return figures.toSorted((left, right) => left - right)[Math.ceil((figures.length * percent) / 100) - 1]!;
}

export async function query<Row extends object>(url: string, statement: string, values?: unknown[]): Promise<Row[]> {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query<Row>(statement, values).finally(() => client.end())).rows;
}

export async function psql(url: string, command: string): Promise<string> {
  return (await promisify(execFile)("psql", [url, "-XAt", "-v", "ON_ERROR_STOP=1", "-c", command])).stdout;
}

function show(figure: number): string {
  return figure.toLocaleString("en", { maximumSignificantDigits: 3 });
}
