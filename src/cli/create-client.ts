import { OdpClient } from "../client/client.ts";
import type { ConnectionOptions } from "./connection-options.ts";
import { CommandError, exitCodes } from "./exit-codes.ts";
import { askPassword, readPassword } from "./passwords.ts";
import { remark } from "./terminal/output.ts";

export async function createClient(options: ConnectionOptions): Promise<OdpClient> {
  const { env } = process;
  const url = options.url ?? (env.ODP_URL || undefined);
  if (url !== undefined && !(/^https?:\/\//i.test(url) && URL.canParse(url))) {
    throw new CommandError("--url or ODP_URL must be an address such as http://127.0.0.1:8000.", exitCodes.usage);
  }
  // A login in the address beats the variables, which may be meant for another provider.
  const inUrl = url === undefined ? undefined : new URL(url);
  const user = options.user ?? (decodeURIComponent(inUrl?.username ?? "") || env.ODP_USER);
  const password = async (): Promise<string> => {
    if (options.passwordFile) return readPassword(options.passwordFile);
    if (inUrl?.password) return decodeURIComponent(inUrl.password);
    if (env.ODP_PASSWORD_FILE) return readPassword(env.ODP_PASSWORD_FILE);
    return env.ODP_PASSWORD || askPassword(`Password of ${user}`, "Set ODP_PASSWORD, or pass --password-file.");
  };
  return new OdpClient({
    url,
    ...(user && { user, password: await password() }),
    onRetry(error, pause) {
      if (pause >= 2000) remark(`${error.message} Trying again in ${Math.round(pause / 1000)} s.`);
    },
  });
}
