import pg from "pg";
import { OdpError } from "../../core/model/errors.ts";
import { blameFor } from "../error-policy.ts";
import type { TableName } from "./target-table.ts";

/** What to do about some of Postgres's errors, beyond its own hint. */
const advice: Record<string, string> = {
  57014: "If that is the target's statement_timeout, raise it for the loader's role.",
  "55P03": "Another session holds a lock for longer than the target's lock_timeout.",
};

/** All that Postgres says about an error, as sentences. */
export function describeRefusal({ message, detail, hint, code = "" }: pg.DatabaseError): string {
  // Its hint for a dependency is CASCADE, which the loader never uses.
  const sentences = [message, detail?.replaceAll("\n", "; "), code === "2BP01" ? undefined : hint, advice[code]];
  return sentences.flatMap((text, index) => (text ? sentenceOf(text, index > 0) : [])).join(" ");
}

function sentenceOf(text: string, capitalizes: boolean): string {
  return `${capitalizes ? text[0]!.toUpperCase() : text[0]}${text.slice(1)}${text.endsWith(".") ? "" : "."}`;
}

/** For `catch`: says what was being done when the target refused a statement. The error keeps its blame. */
export function explainedAs(doing: string, table?: TableName): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof pg.DatabaseError) || blameFor(error) === "outage") throw error;
    throw concerning(new Error(`${doing}: ${describeRefusal(error)}`, { cause: error }), table);
  };
}

const concernedTables = new WeakMap<Error, TableName>();

/** For an error in work on several tables. */
export function concerning(error: Error, table: TableName | undefined): Error {
  if (table) concernedTables.set(error, table);
  return error;
}

/** The table that an error concerns, if that was noted or Postgres names it. */
export function tableOf(error: Error): TableName | undefined {
  const { schema, table: name } = (error.cause ?? error) as Partial<pg.DatabaseError>;
  return concernedTables.get(error) ?? (schema && name ? { schema, name } : undefined);
}

/** An error as users are to see it. */
export function explained(error: NodeJS.ErrnoException, isConnected: boolean): Error {
  const isRefusal = error instanceof pg.DatabaseError;
  if (error instanceof OdpError) return error;
  if (!isConnected || (isRefusal && blameFor(error) === "outage")) {
    const why = isRefusal ? describeRefusal(error) : `${error.message || error.code}.`;
    return new OdpError("database-unavailable", `The target's database is not available: ${why}`);
  }
  return isRefusal ? new Error(`The target's database refused: ${describeRefusal(error)}`, { cause: error }) : error;
}
