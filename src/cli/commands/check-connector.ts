import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import type { Outcome } from "../../connector-check/check.ts";
import { explain, indent, summarize } from "../../connector-check/explain.ts";
import { type Scenario, scenarios } from "../../connector-check/scenarios.ts";
import { wholeNumber } from "../argument-parsers.ts";
import { interruption } from "../client-command.ts";
import { CommandError, exitCodes } from "../exit-codes.ts";
import { type OutputOptions, print, remark, report } from "../terminal/output.ts";
import { showProgress } from "../terminal/progress.ts";

interface CommandOptions extends OutputOptions {
  run: string;
  rows?: string;
  rowsCommand?: string;
  scenario?: Scenario[];
  skip?: Scenario[];
  runs: number;
  timeout: number;
  https?: boolean;
  junit?: string;
  keep?: boolean;
}

const nameWidth = Math.max(...scenarios.map(({ name }) => name.length));
const marks = { passed: "ok  ", failed: "FAIL", skipped: "skip" };

const help = `
Both commands run in a shell, in the current folder, with these variables:
  ODP_SERVICE_URL, ODP_URL, ODP_SERVICE, ODP_ENTITY_SET, ODP_DATASOURCE   what to read
  ODP_USER, ODP_PASSWORD    the login, for HTTP Basic
  ODP_WORK_DIR              an empty folder for each scenario, for the connector's state
  ODP_SCENARIO, ODP_RUN     the scenario's name, and the number of the run within it
  ODP_CA_FILE               the certificate to trust, with --https

Scenarios:
${scenarios.map(({ name, title }) => `  ${name.padEnd(nameWidth)}  ${title}`).join("\n")}

The exit code is 0 if all pass, and ${exitCodes.findings} if one fails.

Examples:
  odp check-connector --run 'python extract.py' --rows orders.csv --junit report.xml
  odp check-connector --run 'node connector.mjs' --rows-command 'node connector.mjs rows' --scenario deletes`;

export function checkConnectorCommand(): Command {
  const rows = new Option("--rows <file>", "the connector's resulting rows, within ODP_WORK_DIR: JSON, NDJSON or CSV");
  return new Command("check-connector")
    .description("Find out whether a connector loses, doubles or garbles rows")
    .requiredOption("--run <command>", "runs one extraction")
    .addOption(rows.conflicts("rowsCommand"))
    .option("--rows-command <command>", "prints those rows instead")
    .option("--scenario <names>", "play only these, separated by commas", scenariosNamed)
    .option("--skip <names>", "leave these out", scenariosNamed)
    .option("--runs <number>", "how many runs the connector gets to catch up", wholeNumber(1, 100), 3)
    .option("--timeout <seconds>", "how long one run may take", wholeNumber(1, 3600), 120)
    .option("--https", "serve HTTPS, with a self-signed certificate")
    .option("--junit <file>", "also write the report as JUnit XML")
    .option("--json", "print JSON, for scripts")
    .option("--keep", "keep the working folders and the log of each run")
    .addHelpText("after", help)
    .action(run);
}

function scenariosNamed(list: string, earlier: Scenario[] = []): Scenario[] {
  const named = list.split(",").map((name) => scenarios.find((scenario) => scenario.name === name.trim()));
  if (named.every((scenario) => scenario !== undefined)) return [...earlier, ...named];
  throw new InvalidArgumentError(`The scenarios are ${scenarios.map(({ name }) => name).join(", ")}.`);
}

async function run(options: CommandOptions): Promise<void> {
  const outcomes = await check(options);
  report(options, outcomes, () => `\n${summarize(outcomes)}`);
  if (outcomes.some(({ status }) => status === "failed")) process.exitCode = exitCodes.findings;
  if (options.junit === undefined) return;
  const { junitReport } = await import("../../connector-check/junit.ts");
  await mkdir(dirname(options.junit), { recursive: true });
  await writeFile(options.junit, junitReport(outcomes));
}

async function check(options: CommandOptions): Promise<Outcome[]> {
  const { run, rows: file, rowsCommand: command, scenario = scenarios, skip = [] } = options;
  const rows = file ? { file } : command && { command };
  const chosen = scenarios.filter((each) => scenario.includes(each) && !skip.includes(each));
  if (!rows)
    throw new CommandError("Say where the connector's rows are, with --rows or --rows-command.", exitCodes.usage);
  if (chosen.length === 0) throw new CommandError("--skip leaves no scenario to play.", exitCodes.usage);

  const signal = interruption();
  showProgress("Starting a throwaway provider");
  const { checkConnector, openStage } = await import("../../connector-check/check.ts");
  const stage = await openStage(options.https ?? false);
  const folder = await mkdtemp(join(tmpdir(), "odp-check-"));
  const settings = {
    run,
    rows,
    scenarios: chosen,
    folder,
    mostRuns: options.runs,
    timeoutSeconds: options.timeout,
    signal,
  };
  const outcomes: Outcome[] = [];
  try {
    showProgress(`Playing ${chosen[0]!.name}`);
    for await (const outcome of checkConnector(stage, settings)) {
      if (!options.json) print(describe(outcome));
      const next = chosen[outcomes.push(outcome)];
      if (next) showProgress(`Playing ${next.name}`);
    }
    return outcomes;
  } catch (error) {
    throw signal.aborted ? new CommandError("The check was interrupted.", exitCodes.interrupted) : error;
  } finally {
    await stage.provider.stop();
    if (options.keep) remark(`The working folders and logs are in ${folder}`);
    else await rm(folder, { recursive: true, force: true }).catch(() => remark(`${folder} could not be removed.`));
  }
}

function describe(outcome: Outcome): string {
  const { status, scenario, title } = outcome;
  const line = `${marks[status]}  ${scenario.padEnd(nameWidth)}  ${title}`;
  return status === "failed" ? `${line}\n${indent(explain(outcome), 6)}\n` : line;
}
