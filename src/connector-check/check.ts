import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { startProvider, type TestProvider } from "../testing/testing.ts";
import { Connector, type ConnectorOptions } from "./connector.ts";
import { diagnose, neverReads } from "./diagnose.ts";
import type { Finding } from "./findings.ts";
import { orders } from "./orders.ts";
import type { Scenario } from "./scenarios.ts";
import { type Run, Trial, TrialFailed } from "./trial.ts";

export interface CheckOptions extends ConnectorOptions {
  scenarios: Scenario[];
  /** Takes a folder for each scenario, with the connector's files and logs. */
  folder: string;
  /** How many runs the connector gets to catch up. */
  mostRuns: number;
  signal: AbortSignal;
}

export interface Outcome {
  scenario: string;
  title: string;
  status: "passed" | "failed" | "skipped";
  findings: Finding[];
  cause: string | null;
  runs: Run[];
  seconds: number;
}

/** A throwaway provider, and the connector's login to it. */
export interface Stage {
  provider: TestProvider;
  user: string;
  password: string;
}

export async function openStage(https: boolean): Promise<Stage> {
  const secret = (): string => randomBytes(16).toString("hex");
  const provider = await startProvider({ lab: true, adminPassword: secret(), tlsSelfSigned: https });
  const [user, password] = ["connector", secret()];
  try {
    await provider.client.users.put(user, { password, roles: ["subscriber"] });
    return { provider, user, password };
  } catch (error) {
    await provider.stop();
    throw error;
  }
}

/** Plays the scenarios one after another, each on a clean slate. */
export async function* checkConnector(stage: Stage, options: CheckOptions): AsyncGenerator<Outcome> {
  let hasRead = false;
  for (const [place, scenario] of options.scenarios.entries()) {
    const blank = { scenario: scenario.name, title: scenario.title, findings: [], cause: null, runs: [], seconds: 0 };
    const outcome: Outcome =
      place === 0 || hasRead
        ? { ...blank, ...(await play(stage, scenario, options)) }
        : { ...blank, status: "skipped" };
    hasRead ||= !neverReads(outcome.runs.flatMap(({ calls }) => calls));
    yield outcome;
  }
}

async function play(
  stage: Stage,
  scenario: Scenario,
  options: CheckOptions,
): Promise<Omit<Outcome, "scenario" | "title">> {
  const { provider, user, password } = stage;
  const started = performance.now();
  const env = { ...environmentOf(stage), ODP_SCENARIO: scenario.name };
  const connector = new Connector(options, join(options.folder, scenario.name), env);
  const trial = new Trial({ ...options, admin: provider.client, rival: provider.clientFor(user, password), connector });
  await provider.client.lab.reset();
  await trial.define(scenario.definition ?? {});
  const findings = await scenario.play(trial).then(
    () => [],
    (error) => (error instanceof TrialFailed ? error.findings : Promise.reject(error)),
  );
  const { runs } = trial;
  const seconds = Math.round(performance.now() - started) / 1000;
  if (findings.length === 0) return { status: "passed", findings, cause: null, runs, seconds };
  return { status: "failed", findings, cause: diagnose(scenario, findings, runs) ?? null, runs, seconds };
}

function environmentOf({ provider: { url, certificate }, user, password }: Stage): Record<string, string> {
  return {
    ODP_URL: url,
    ODP_USER: user,
    ODP_PASSWORD: password,
    ODP_DATASOURCE: orders.name,
    ODP_SERVICE: orders.service,
    ODP_ENTITY_SET: orders.entitySet,
    ODP_SERVICE_URL: `${url}/sap/opu/odata/sap/${orders.service}`,
    ...(certificate && { ODP_CA_FILE: certificate, NODE_EXTRA_CA_CERTS: certificate }),
  };
}
