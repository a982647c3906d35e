import { compareDefinitions, type DefinitionDifferences } from "../model/compare-definitions.ts";
import type { Definition } from "../model/definition.ts";
import { capabilitiesOf } from "./kinds.ts";

/** What a new definition asks of what is stored, including what follows from its source. */
export function compareWithSource(old: Definition, next: Definition): DefinitionDifferences {
  const found = compareDefinitions(old, next);
  if (old.source.kind !== next.source.kind) found.meaning.push("the kind of source changes");
  const [oldOrigin, origin] = [old, next].map((definition) => capabilitiesOf({ definition }).keylessOrigin);
  if (origin === undefined) return found;
  // Without a key, rows that were delivered are recognized only by being the same rows from the same place.
  if (oldOrigin !== origin) found.key.push("rows without a key come from another source or delta field");
  return {
    columns: [],
    meaning: found.meaning,
    spelling: [],
    key: [...found.key, ...found.spelling, ...found.columns],
  };
}
