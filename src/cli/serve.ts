import { Command, Option } from "commander";
import type { ServerOptions } from "../server/start-server.ts";

export function serveCommand(): Command {
  return new Command("serve")
    .description("Run the service")
    .addOption(new Option("--port <number>", "0 takes a free one").env("ODP_PORT").argParser(Number))
    .addOption(new Option("--database-url <url>", "a Postgres server to use").env("DATABASE_URL"))
    .addOption(new Option("--ephemeral", "use a throwaway database").env("ODP_EPHEMERAL"))
    .addOption(new Option("--demo", "install the sample content (default: in a new embedded database)").env("ODP_DEMO"))
    .addOption(new Option("--no-demo", "install no sample content").env("ODP_NO_DEMO"))
    .action(async (options: ServerOptions) => {
      const { startServer } = await import("../server/start-server.ts");
      const server = await startServer(options);
      console.log(
        `odp-provider is at ${server.url}\nDatabase: ${server.database}\nTry: curl ${server.url}/v1/datasources`,
      );
      for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, server.stop);
    });
}
