import { isDeepStrictEqual } from "node:util";
import { type Field, integerTypes, isText } from "../types/field.ts";
import { type Definition, deltaProcesses } from "./definition.ts";

/** What a new definition asks of what is stored. Each entry names one difference, for error messages. */
export interface DefinitionDifferences {
  /** Subscribers would get other columns than their init had. */
  columns: string[];
  /** Stored lines stay as they are, but what they or their deltas mean changes. */
  meaning: string[];
  /** Stored lines must be spelled anew. */
  spelling: string[];
  /** Stored rows lose their identity. */
  key: string[];
}

export function compareDefinitions(old: Definition, next: Definition): DefinitionDifferences {
  const found: DefinitionDifferences = { columns: [], meaning: [], spelling: [], key: [] };
  const oldFields = new Map(old.fields.map((field) => [field.name, field]));
  const nextFields = new Map(next.fields.map((field) => [field.name, field]));

  if (deltaProcesses[old.deltaProcess] !== deltaProcesses[next.deltaProcess]) {
    found.meaning.push(`deltaProcess changes from ${old.deltaProcess} to ${next.deltaProcess}`);
  }
  for (const { name, key } of next.fields) {
    if (key && !oldFields.has(name)) found.key.push(`${name} joins the key`);
  }
  for (const was of old.fields) {
    const field = nextFields.get(was.name);
    if (!field) found[was.key ? "key" : "spelling"].push(`${was.name} is removed`);
    else if (field.key !== was.key) found.key.push(`${was.name} ${field.key ? "joins" : "leaves"} the key`);
    else if (!holdsSameValues(was, field)) found.spelling.push(`${was.name} changes its type, size or conversion`);
    else if (field.keyFigure !== was.keyFigure) found.meaning.push(`keyFigure changes on ${was.name}`);
    if (field && field.transfer !== was.transfer) found.columns.push(`transfer changes on ${was.name}`);
  }
  return found;
}

/** Whether `field` holds every value of `was`, spelled the same way. */
function holdsSameValues(was: Field, field: Field): boolean {
  if (was.conversion !== field.conversion || was.decimals !== field.decimals) return false;
  if (was.type === "NUMC" || was.conversion) return was.type === field.type && was.length === field.length;
  // INT8 is left out since JSON delivers it as a string.
  const rank = (type: string): number => integerTypes.slice(0, -1).indexOf(type as "INT1");
  if (rank(was.type) >= 0) return rank(field.type) >= rank(was.type);
  const sameKind = was.type === field.type || (isText(was) && isText(field));
  return sameKind && (field.length ?? Number.POSITIVE_INFINITY) >= (was.length ?? Number.POSITIVE_INFINITY);
}

/** Compares as stored, where absent and undefined members are the same. */
export function sameJson(left: unknown, right: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(left)), JSON.parse(JSON.stringify(right)));
}
