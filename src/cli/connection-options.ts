import type { OutputOptions } from "./terminal/output.ts";

export interface ConnectionOptions extends OutputOptions {
  url?: string | undefined;
  user?: string | undefined;
  passwordFile?: string | undefined;
}
