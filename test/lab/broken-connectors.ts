import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import {
  type CheckOptions,
  checkConnector,
  type Outcome,
  openStage,
  type Stage,
} from "../../src/connector-check/check.ts";
import { scenarios } from "../../src/connector-check/scenarios.ts";
import { builtCommand, root } from "../support/paths.ts";
import { startNode, temporaryFolder } from "../support/processes.ts";

export const example = `${root}examples/odata-connector.mjs`;

/** Runs the command in an empty folder. */
export function startCheck(...args: string[]) {
  const cwd = temporaryFolder();
  return { cwd, ...startNode([builtCommand, "check-connector", ...args], { cwd }) };
}

/** Pieces of the example's source, each with what replaces it. */
export type Edits = Record<string, string>;

/** Plays scenarios on one provider for a whole file, against a copy of the example with some edits. */
export function useCheck() {
  let stage: Stage;
  beforeAll(async () => {
    stage = await openStage(false);
  });
  afterAll(() => stage.provider.stop());

  return async (names: string[], edits: Edits = {}, options: Partial<CheckOptions> = {}) => {
    const folder = temporaryFolder();
    let source = readFileSync(example, "utf8");
    for (const [sound, broken] of Object.entries(edits)) {
      expect(source).toContain(sound);
      source = source.replace(sound, () => broken);
    }
    writeFileSync(join(folder, "connector.mjs"), source);
    const run = `"${process.execPath}" "${folder}/connector.mjs"`;
    const outcomes: Outcome[] = [];
    for await (const outcome of checkConnector(stage, {
      run,
      rows: { command: `${run} rows` },
      scenarios: scenarios.filter(({ name }) => names.includes(name)),
      folder,
      mostRuns: 2,
      timeoutSeconds: 50,
      signal: new AbortController().signal,
      ...options,
    })) {
      outcomes.push(outcome);
    }
    return outcomes;
  };
}
