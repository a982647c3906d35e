import type { Transfer } from "../../loader/transfer.ts";
import type { ConnectionOptions } from "../connection-options.ts";
import { CommandError, exitCodes } from "../exit-codes.ts";
import { type SelectionOptions, selectionOf } from "../selection-options.ts";

export interface Settings extends Transfer, ConnectionOptions {
  full?: boolean | undefined;
  follow?: boolean | undefined;
  wait?: number | undefined;
}

export type Flags = Partial<Settings> & SelectionOptions;

/** The operand names a DataSource or a file, and no DataSource has a dot in its name. Flags beat the file. */
export async function settingsOf(operand: string, flags: Flags): Promise<Settings> {
  const given: Flags & { datasource: string } = operand.includes(".")
    ? await (await import("./transfer-file.ts")).readTransferFile(operand)
    : { datasource: operand };
  const { to, ...settings } = { ...given, ...flags };
  if (to === undefined) throw new CommandError("--to must name a postgres:// address or a folder.", exitCodes.usage);
  // A negated flag reads true when it is left out, which must not beat the file.
  const initialData = given.initialData !== false && flags.initialData !== false;
  return { ...settings, to, initialData, selection: selectionOf(flags) ?? settings.selection };
}
