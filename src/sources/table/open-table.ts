import type { DataSource } from "../../model/datasource.ts";
import type { TableSource } from "../../model/extractor-sources.ts";
import type { SourceConnections } from "../connections/source-connections.ts";
import { type SourceConnection, SourceSession } from "../connections/source-session.ts";
import type { ReadContext } from "../extractor.ts";
import type { OpenTable } from "./read-table.ts";
import { describeRelation } from "./relation.ts";

/** The connection of a table source, with its choice about row-level security. */
export async function connectionOf(connections: SourceConnections, spec: TableSource): Promise<SourceConnection> {
  return { ...(await connections.get(spec.connection)), rowSecurity: spec.rowSecurity };
}

/** Starts a read-only transaction, and describes the table in it. The caller closes its session. */
export async function openTable(
  connections: SourceConnections,
  source: DataSource,
  spec: TableSource,
  { signal, log }: Pick<ReadContext, "signal" | "log">,
): Promise<OpenTable> {
  const session = await SourceSession.open(await connectionOf(connections, spec), "read", signal);
  try {
    return { session, source, log, relation: await describeRelation(session, spec) };
  } catch (error) {
    await session.close();
    throw error;
  }
}
