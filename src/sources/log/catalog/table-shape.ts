import pg from "pg";
import { sameJson } from "../../../core/model/definition.ts";
import type { Value } from "../../../core/types/line.ts";
import { included } from "../../table/source-column.ts";
import type { Lsn } from "../source-transactions.ts";

/** What a relation message tells of a column, and the number by which it is known after a rename. */
export interface ColumnIdentity {
  number: number;
  name: string;
  type: number;
  modifier: number;
}

export interface ColumnShape extends ColumnIdentity {
  /** The transaction that last altered it. */
  written: string;
  /** A digest of its collation, and of its expression if it is generated. */
  derivation: string;
  /** See `typeMembers`. */
  members: string[];
  /** The value of rows that are older than the column, unless the table was rewritten. Partitions may differ in it. */
  missing: Value[] | null;
  isExcluded?: boolean;
}

/** What is stored of a table's description, to tell later what a change of its catalog entry has done to its rows. */
export interface TableShape {
  structure: string;
  /** If this changes, the rows may have changed in any way, or must be read in another. */
  storage: string;
  /** Changes when the table is rewritten or truncated. */
  files: string;
  /** See `definitionDigest`. */
  definition: string;
  /** Changes after this position have these columns or later ones. */
  position: Lsn;
  /** By field, the number of its column. */
  fields: Record<string, number>;
  columns: ColumnShape[];
  /** Dropped columns keep their numbers, so this only rises. */
  lastNumber: number;
  /** The columns that changes which are still in the log may have, the latest first. */
  older: ColumnIdentity[][];
  /** By column number, the value of a column in changes that are older than it, where that is known. */
  defaults?: Record<number, Value>;
}

/** What a change of the catalog asks of the capture. */
export type Effect =
  /** The catalog tells all. The stored rows need only the values of these new columns, if any. */
  | { needs: "defaults"; added: Record<number, Value> }
  /** Rows may have changed behind the log's back. */
  | { needs: "read" }
  /** Besides, changes in the log could be taken for those of other columns, so they must be skipped. */
  | { needs: "fresh-start" };

/** `hasFollowed` says that the definition has changed since `earlier`, if at all, only to follow the columns. */
export function effectOf(earlier: TableShape, now: TableShape, facts: EffectFacts): Effect {
  if (isAmbiguous(earlier, now, facts.hasPartitions)) return { needs: "fresh-start" };
  // A read would mend a value that was taken for another column's, but an excluded one must not be stored at all.
  if (hasRival(now, facts.hasPartitions))
    return {
      needs: [...earlier.columns, ...now.columns].some(({ isExcluded }) => isExcluded) ? "fresh-start" : "read",
    };
  const isRewritten = earlier.files !== now.files;
  const added: Record<number, Value> = {};
  const isTold = ([field, number]: [string, number]): boolean => {
    const [was, column] = [earlier, now].map(({ columns }) => columns.find((other) => other.number === number));
    // A field whose column was replaced by one of its name still has the old values.
    if (!was && field in earlier.fields) return false;
    if (was) return earlier.fields[field] === number && keepsValues(was, column!, isRewritten);
    // A volatile default, an identity or a stored expression rewrites the table.
    const [value = null, ...others] = column!.missing ?? [];
    added[number] = value;
    return !isRewritten && others.length === 0 && !facts.generated.includes(number);
  };
  const keepsRowIds =
    !facts.hasRowIds || sameJson(numbersOf(included(earlier.columns)), numbersOf(included(now.columns)));
  const isKnown = facts.hasFollowed && earlier.storage === now.storage && keepsRowIds;
  return isKnown && Object.entries(now.fields).every(isTold) ? { needs: "defaults", added } : { needs: "read" };
}

interface EffectFacts {
  hasFollowed: boolean;
  hasPartitions: boolean;
  hasRowIds: boolean;
  /** The numbers of the generated columns that the log lacks. */
  generated: number[];
}

/** A rewrite may have computed the values anew, as in ALTER COLUMN cents TYPE bigint USING cents * 100. */
function keepsValues(was: ColumnShape, now: ColumnShape, isRewritten: boolean): boolean {
  return (
    !(isRewritten && was.written !== now.written) &&
    printsAlike(was.type, now.type) &&
    was.derivation === now.derivation &&
    was.members.every((member) => now.members.includes(member))
  );
}

const { INT2, INT4, INT8, TEXT, VARCHAR } = pg.types.builtins;
const alikeTypes: number[][] = [
  [INT2, INT4, INT8],
  [TEXT, VARCHAR],
];

/** Whether a value that both types hold has the same text in both. */
export function printsAlike(type: number, other: number): boolean {
  return type === other || alikeTypes.some((types) => types.includes(type) && types.includes(other));
}

/** A change in the log names its columns, but does not number them. */
function isAmbiguous(earlier: TableShape, now: TableShape, hasPartitions: boolean): boolean {
  const newColumns = now.columns.filter(({ number }) => number > earlier.lastNumber);
  const cameAndWent = newColumns.length < now.lastNumber - earlier.lastNumber;
  const numbered = (columns: ColumnIdentity[]): string[] => columns.map(({ name, number }) => `${number} ${name}`);
  const isLookalike = (columns: ColumnIdentity[]): boolean =>
    namesOf(columns, hasPartitions) === namesOf(now.columns, hasPartitions) &&
    !sameJson(numbered(columns), numbered(now.columns));
  return cameAndWent || now.older.some(isLookalike);
}

/**
 * Whether a change that has the names of one list of columns could have had other columns. A column may have had any
 * name in between, so where one came and one went, only the types tell. Such a change is taken by its names.
 */
function hasRival({ columns: now, older }: TableShape, inAnyOrder: boolean): boolean {
  const has = (columns: ColumnIdentity[], { number }: ColumnIdentity): boolean => numbersOf(columns).includes(number);
  const all = [...new Map([now, ...older].flat().map((column) => [column.number, column])).values()];
  const hasCome = (column: ColumnIdentity): boolean => !has(older.at(-1) ?? now, column);
  const hasGone = (column: ColumnIdentity): boolean => !has(now, column);
  if (!all.some(hasCome) || !all.some(hasGone)) return false;
  all.sort((one, other) => one.number - other.number);
  const countReadings = (seeming: ColumnIdentity[]): number => {
    // For each length, in how many ways the columns so far give the types that `seeming` begins with.
    let ways = [1, ...seeming.map(() => 0)];
    for (const column of all) {
      const mayLack = hasCome(column) || hasGone(column);
      const fits = (length: number): boolean => length > 0 && printsAlike(column.type, seeming[length - 1]!.type);
      ways = ways.map((count, length) => (mayLack ? count : 0) + (fits(length) ? ways[length - 1]! : 0));
    }
    return ways.at(-1)!;
  };
  return inAnyOrder || [now, ...older].some((columns) => countReadings(columns) > 1);
}

/** For comparing columns by their names. A partition may have them in another order than its table. */
export function namesOf(columns: { name: string }[], inAnyOrder: boolean): string {
  const names = columns.map(({ name }) => name);
  return JSON.stringify(inAnyOrder ? names.sort() : names);
}

function numbersOf(columns: ColumnIdentity[]): number[] {
  return columns.map(({ number }) => number);
}

/** The shape without those older columns that no change after the position `stored` can have. */
export function shapeAfter(shape: TableShape, stored: Lsn): TableShape {
  return stored < shape.position ? shape : { ...shape, older: [] };
}

/** The columns that changes may have had before the shape that follows this one. */
export function olderColumns({ columns, older }: TableShape): ColumnIdentity[][] {
  const last = columns.map(({ number, name, type, modifier }) => ({ number, name, type, modifier }));
  return [last, ...older.filter((others) => !sameJson(others, last))];
}
