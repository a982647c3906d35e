import { pino } from "pino";
import { installSamples, wantsSamples } from "../content/install-samples.ts";
import { sampleContent } from "../content/sample-content.ts";
import { Database } from "../db/database.ts";
import { type EngineOptions, openEngine } from "../db/engines/open-engine.ts";
import { migrate } from "../db/migrate.ts";
import { type Clock, systemClock } from "../model/clock.ts";
import { createProvider } from "../provider/provider.ts";
import { closeQueues, openQueues } from "../queue/queues.ts";
import { buildApp } from "./build-app.ts";

export interface ServerOptions extends EngineOptions {
  port?: number;
  host?: string;
  timeZone?: string;
  logLevel?: string;
  clock?: Clock;
  /** Whether to install the sample content. By default only a brand-new embedded database gets it. */
  demo?: boolean;
}

export interface RunningServer {
  url: string;
  /** The database in use, for people to read. */
  database: string;
  stop(): Promise<void>;
}

export async function startServer(options: ServerOptions = {}): Promise<RunningServer> {
  const { port = 8000, host = "127.0.0.1", timeZone = "UTC", logLevel = "info", clock = systemClock } = options;
  const log = pino({ level: logLevel }, process.stderr);
  const cleanups: (() => Promise<unknown>)[] = [];
  const stop = async (): Promise<void> => {
    while (cleanups.length > 0) await cleanups.pop()!();
  };
  try {
    const engine = await openEngine(options);
    cleanups.push(engine.stop);
    const db = new Database({ connection: engine.connection, poolSize: engine.poolSize, log });
    cleanups.push(() => db.close());
    await migrate(db);
    const demo = await wantsSamples(db.sql, options.demo, engine.kind !== "external");

    const queues = openQueues(db, clock, log);
    const provider = createProvider({ queues, timeZone });
    const app = await buildApp(provider, log);
    cleanups.push(() => Promise.all([closeQueues(queues), app.close()]));
    if (demo) await installSamples(provider, sampleContent);
    await provider.scheduler.start();
    return { url: await app.listen({ port, host }), database: engine.description, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
