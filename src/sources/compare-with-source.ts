import { compareDefinitions, type DefinitionDifferences } from "../model/compare-definitions.ts";
import type { Definition } from "../model/definition.ts";
import type { Capabilities } from "./source-kind.ts";

interface Terms extends Pick<Capabilities, "keylessOrigin"> {
  /** Of the old definition, if it may differ. */
  oldOrigin?: { keylessOrigin?: string | undefined };
  /** A field that is gone has lost its column, which is no reason to end subscriptions. */
  dropsFields?: boolean;
}

/** What a new definition asks of what is stored, including what follows from its source. */
export function compareWith(old: Definition, next: Definition, terms: Terms): DefinitionDifferences {
  const { keylessOrigin, oldOrigin = terms, dropsFields } = terms;
  // The digest of a row without a key covers all its fields, so none of them can go.
  const stays = old.fields.filter(
    ({ name, key }) => !dropsFields || key || keylessOrigin || next.fields.some((field) => field.name === name),
  );
  const found = compareDefinitions({ ...old, fields: stays }, next);
  if (old.source.kind !== next.source.kind) found.meaning.push("the kind of source changes");
  if (keylessOrigin === undefined) return found;
  // Without a key, rows that were delivered are recognized only by being the same rows from the same place.
  if (oldOrigin.keylessOrigin !== keylessOrigin)
    found.key.push("rows without a key come from another source or delta field");
  return {
    columns: [],
    meaning: found.meaning,
    values: [],
    key: [...found.key, ...found.values, ...found.columns],
  };
}
