import { OdpClient } from "../client/client.ts";
import { type ServerOptions, startServer } from "../server/start-server.ts";

export type { ServerOptions };

export interface TestProvider extends AsyncDisposable {
  url: string;
  /** Logged in as admin, if `adminPassword` was given. */
  client: OdpClient;
  /** Stops it, and throws a throwaway database away. */
  stop(): Promise<void>;
}

/** Starts an empty provider on a free port. Unless `databaseUrl` or `dataDir` is given, its database is a throwaway one. */
export async function startProvider(options: ServerOptions = {}): Promise<TestProvider> {
  const { databaseUrl, dataDir, adminPassword: password } = options;
  const ephemeral = !databaseUrl && !dataDir;
  const { url, stop } = await startServer({ port: 0, logLevel: "error", demo: false, ephemeral, ...options });
  const client = new OdpClient({ url, ...(password && { user: "admin", password }) });
  return { url, client, stop, [Symbol.asyncDispose]: stop };
}
