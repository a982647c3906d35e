import type { Transfer } from "../../loader/transfer.ts";
import type { ConnectionOptions } from "../options/client-command.ts";
import { type SelectionOptions, selectionOf } from "../options/selection-options.ts";
import { CommandError, exitCodes } from "../terminal/exit-codes.ts";

export interface Settings extends Omit<Transfer, "datasource" | "resync">, ConnectionOptions {
  /** Names and patterns. */
  datasources: string[];
  full?: boolean | undefined;
  follow?: boolean | undefined;
  wait?: number | undefined;
  gatherSeconds?: number | undefined;
  gatherRows?: number | undefined;
  keepGoing?: boolean | undefined;
}

export type Flags = Partial<Omit<Settings, "datasources">> & SelectionOptions;

/**
 * Merges the operands and the flags. The operands are DataSources or one transfer file, which is recognized by its dot,
 * since no DataSource has one in its name. Flags override the file.
 */
export async function settingsOf(operands: string[], flags: Flags): Promise<Settings> {
  const file = operands.find((operand) => operand.includes("."));
  if (file && operands.length > 1) {
    throw usage(
      `${file} must stand alone. To load several DataSources, list them in its "datasource". Quote any pattern.`,
    );
  }
  const { datasource, ...given }: Flags & { datasource: string | string[] } = file
    ? await (await import("./transfer-file.ts")).readTransferFile(file)
    : { datasource: operands };
  const { to, ...settings } = { ...given, ...flags };
  if (to === undefined) throw usage("--to must name a postgres:// address or a folder.");
  // Commander sets initialData to true when --no-initial-data is absent, which must not override the file.
  const initialData = given.initialData !== false && flags.initialData !== false;
  const selection = selectionOf(flags) ?? settings.selection;
  return { ...settings, datasources: [datasource].flat(), to, initialData, selection };
}

export function namesSeveral({ datasources }: Settings): boolean {
  return datasources.length > 1 || isPattern(datasources[0]!);
}

export function isPattern(name: string): boolean {
  return /[*+]/.test(name);
}

/** Like `settingsOf`, for the subcommands that work on a single DataSource. */
export async function soleTransferOf(operand: string, flags: Flags): Promise<Settings & Transfer> {
  const settings = await settingsOf([operand], flags);
  if (namesSeveral(settings)) throw usage("This command takes one DataSource. Give its name, with --to.");
  return { ...settings, datasource: settings.datasources[0]! };
}

export function usage(message: string): CommandError {
  return new CommandError(message, exitCodes.usage);
}
