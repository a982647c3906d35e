import { readdir, stat } from "node:fs/promises";
import { join, parse } from "node:path";
import type { DefinitionInput } from "../client/types.ts";
import { CommandError, exitCodes } from "./exit-codes.ts";
import { readJsonFile } from "./input-file.ts";

export interface DefinitionFile {
  file: string;
  name: string;
  definition: DefinitionInput;
}

/** Reads them all before any is applied, so that a typing error in the last one changes nothing. */
export async function readDefinitions(paths: string[]): Promise<DefinitionFile[]> {
  const found = new Map<string, DefinitionFile>();
  for (const file of (await Promise.all(paths.map(filesAt))).flat()) {
    for (const one of await definitionsIn(file)) {
      const other = found.get(one.name.toUpperCase());
      if (other) throw invalid(`${other.file} and ${file} both define ${one.name}. Keep one.`);
      found.set(one.name.toUpperCase(), one);
    }
  }
  return [...found.values()];
}

async function filesAt(path: string): Promise<string[]> {
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return [path];
  const names = (await readdir(path)).filter((name) => /^[^.].*\.json$/i.test(name)).sort();
  if (names.length === 0) throw new CommandError(`${path} holds no .json file.`, exitCodes.usage);
  return names.map((name) => join(path, name));
}

async function definitionsIn(file: string): Promise<DefinitionFile[]> {
  const content = await readJsonFile(file);
  const fileName = Array.isArray(content) || file === "-" ? undefined : parse(file).name;
  return ([content].flat() as DefinitionInput[]).map((definition) => {
    const name = definition?.name ?? fileName;
    if (typeof name !== "string") throw invalid(`A definition in ${file} has no "name". Give it one.`);
    return { file, name, definition };
  });
}

function invalid(message: string): CommandError {
  return new CommandError(message, exitCodes.invalid);
}
