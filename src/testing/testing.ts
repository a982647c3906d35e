import { OdpClient } from "../client/client.ts";
import { type ServerOptions, startServer } from "../server/start-server.ts";

export type { ServerOptions };

export interface TestProvider extends AsyncDisposable {
  url: string;
  client: OdpClient;
  /** Stops it and throws its data away. */
  stop(): Promise<void>;
}

/** Starts an empty provider on a free port. Unless `databaseUrl` or `dataDir` is given, its database is a throwaway one. */
export async function startProvider(options: ServerOptions = {}): Promise<TestProvider> {
  const ephemeral = options.databaseUrl === undefined && options.dataDir === undefined;
  const { url, stop } = await startServer({ port: 0, logLevel: "error", ephemeral, ...options });
  return { url, client: new OdpClient({ url }), stop, [Symbol.asyncDispose]: stop };
}
