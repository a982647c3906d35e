import { setTimeout } from "node:timers/promises";
import { allItems, isProblem, type OdpClient } from "../client/client.ts";
import type { DefinitionInput, Generation, JournalEntry, NewFault, Row } from "../client/types.ts";
import { counted } from "../model/amounts.ts";
import { type Connector, UnreadableRows } from "./connector.ts";
import { differencesOf, type Finding, failureOf } from "./findings.ts";
import { addedField, orderFields, orders } from "./orders.ts";
import { parseRows } from "./parse-rows.ts";
import type { Ending } from "./run-command.ts";

export interface Run extends Ending {
  calls: JournalEntry[];
}

interface TrialSetup {
  admin: OdpClient;
  /** Logged in as the connector is. */
  rival: OdpClient;
  connector: Connector;
  /** How many runs the connector gets to catch up. */
  mostRuns: number;
  signal: AbortSignal;
}

/** Ends a scenario at the first point where the connector is wrong. */
export class TrialFailed extends Error {
  readonly findings: Finding[];

  constructor(findings: Finding[]) {
    super(findings[0]?.text);
    this.findings = findings;
  }
}

const pollMilliseconds = 20;

/** The steps that scenarios are made of. */
export class Trial {
  readonly runs: Run[] = [];
  readonly #setup: TrialSetup;
  #fields = orderFields;
  #seed = 0;
  /** Initial loads that the connector has had reason for. */
  #allowedLoads = 1;

  constructor(setup: TrialSetup) {
    this.#setup = setup;
  }

  async define(definition: Partial<DefinitionInput>): Promise<void> {
    this.#fields = definition.fields ?? orderFields;
    await this.#setup.admin.datasources.define(orders.name, { ...definition, fields: this.#fields });
  }

  async change(generation: Generation): Promise<void> {
    await this.#setup.admin.lab.generate(orders.name, { seed: ++this.#seed, ...generation });
  }

  async post(rows: Row[]): Promise<void> {
    await this.#setup.admin.changes.post(orders.name, rows);
  }

  /** For the rest of the scenario. */
  async arm(effect: NewFault["effect"], match: NewFault["match"] = {}): Promise<void> {
    await this.#setup.admin.lab.addFault({ match, effect });
  }

  /** A run that meets a fault. It may fail or retry: what counts is how the next runs go on. */
  async runInto(fault: NewFault): Promise<void> {
    await this.#untilMet(fault, () => this.#run());
  }

  /** A run that is killed while it waits for a page, as a scheduler would on a timeout. */
  async killOn(match: NewFault["match"]): Promise<void> {
    await this.#untilMet({ match, effect: { kind: "delay", seconds: 3600 }, times: 1 }, async (hasFired) => {
      const over = new AbortController();
      const watch = async (): Promise<void> => {
        while (!over.signal.aborted && !(await hasFired())) await setTimeout(pollMilliseconds);
      };
      await Promise.all([this.#run(over.signal), watch()].map((step) => step.finally(() => over.abort())));
    });
  }

  /** Another job starts an initial load under the connector's login. */
  async loadAsRival(): Promise<void> {
    const headers = { prefer: "odata.track-changes", accept: "application/json" };
    await this.#setup.rival.call("GET", `/sap/opu/odata/sap/${orders.service}/${orders.entitySet}`, { headers });
  }

  allowReload(): void {
    this.#allowedLoads++;
  }

  /** Runs the connector until it holds the source's rows, and fails the scenario if it never does. */
  async catchUp(): Promise<void> {
    let findings: Finding[] = [];
    for (let left = this.#setup.mostRuns; left > 0; left--) {
      const run = await this.#run();
      findings = run.exitCode === 0 ? await this.#compare() : [failureOf(run)];
      if (findings.length === 0 || run.timedOut) break;
    }
    const count = countLoads(this.runs);
    if (count > this.#allowedLoads) {
      findings.push({
        symptom: "reloaded",
        text: `Reloaded everything: ${counted(count, "whole load")}, where ${this.#allowedLoads} would do.`,
      });
    }
    if (findings.length > 0) throw new TrialFailed(findings);
  }

  /** A connector that reads one page per run needs several runs to get to the fault. */
  async #untilMet(fault: NewFault, run: (hasFired: () => Promise<boolean>) => Promise<unknown>): Promise<void> {
    const { admin, mostRuns } = this.#setup;
    const { id } = await admin.lab.addFault(fault);
    const hasFired = async (): Promise<boolean> =>
      (await admin.lab.faults()).items.some((rule) => rule.id === id && rule.fired > 0);
    for (let left = mostRuns; left > 0; left--) {
      await run(hasFired);
      if (this.runs.at(-1)!.timedOut || (await hasFired())) break;
    }
    await admin.lab.deleteFault(id);
  }

  async #run(kill?: AbortSignal): Promise<Run> {
    const { admin, connector, signal } = this.#setup;
    await admin.lab.clearJournal();
    const ending = await connector.extract(this.runs.length + 1, kill ? AbortSignal.any([signal, kill]) : signal);
    signal.throwIfAborted();
    const run = { ...ending, calls: await allItems((page) => admin.lab.journal(page)) };
    this.runs.push(run);
    return run;
  }

  async #compare(): Promise<Finding[]> {
    const { admin, connector, signal } = this.#setup;
    try {
      const rows = parseRows(await connector.rows(signal), this.#fields);
      // A target with fixed columns may well ignore a new field.
      return differencesOf(await admin.reconciliations.run(orders.name, rows), [addedField.name]);
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof UnreadableRows)
        return [{ symptom: "unreadable", text: `Its rows cannot be read. ${error.message}` }];
      if (!isProblem(error, "invalid-rows", "limit-exceeded")) throw error;
      const { row, field, value, message } = error.problem.errors?.[0] ?? {};
      const shown = value === undefined ? "" : ` (${JSON.stringify(value)})`;
      const detail = message ? `in its row ${row}, ${field ?? "the row"}${shown} ${message}.` : error.message;
      return [{ symptom: "garbled", text: `Garbled rows: ${detail}` }];
    }
  }
}

/** Initial loads that reached their last page, since any other had to be repeated, and runs made of full reads. */
function countLoads(runs: Run[]): number {
  const lastPages = runs
    .flatMap(({ calls }) => calls)
    .filter(({ mode, complete, request, link }) => mode === "init" && complete && request !== null && link !== "next");
  const untracked = runs.filter(({ calls, exitCode }) => {
    const modes = calls.flatMap(({ mode }) => mode ?? []);
    return exitCode === 0 && modes.length > 0 && modes.every((mode) => mode === "full");
  });
  return new Set(lastPages.map(({ request }) => request)).size + untracked.length;
}
