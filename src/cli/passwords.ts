import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline/promises";
import { text } from "node:stream/consumers";
import { CommandError, exitCodes } from "./exit-codes.ts";
import { printable } from "./terminal/printable.ts";

/** A file of `-` is standard input. */
export async function readPassword(file: string): Promise<string> {
  const content = file === "-" ? await text(process.stdin) : new TextDecoder().decode(await readFile(file));
  return content.replace(/\r?\n$/, "");
}

/** Asks at the terminal, without showing what is typed. */
export async function askPassword(prompt: string, remedy: string): Promise<string> {
  if (!process.stdin.isTTY) throw new CommandError(`A password is needed. ${remedy}`, exitCodes.usage);
  const terminal = createInterface({ input: process.stdin, terminal: true });
  terminal.once("SIGINT", () => process.exit(exitCodes.interrupted));
  process.stderr.write(`${printable(prompt)}: `);
  try {
    return await terminal.question("");
  } finally {
    terminal.close();
    process.stderr.write("\n");
  }
}

export async function newPassword(user: string, file: string | undefined): Promise<string> {
  if (file !== undefined) return readPassword(file);
  const remedy = "Pass --new-password-file.";
  const password = await askPassword(`New password of ${user}`, remedy);
  if (password === (await askPassword("Once more", remedy))) return password;
  throw new CommandError("The two passwords differ. Nothing was changed.", exitCodes.usage);
}
