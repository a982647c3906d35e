import type { DataSource } from "../../model/datasource.ts";
import type { TableSource } from "../../model/extractor-sources.ts";
import type { Posting } from "../../model/posting.ts";
import type { Queues } from "../../queue/queues.ts";
import type { SourceConnections } from "../connections/source-connections.ts";
import { SourceSession } from "../connections/source-session.ts";
import { deltaByReading } from "../delta-by-reading.ts";
import type { Caller, Extractor, Wanted } from "../extractor.ts";
import { readSelected } from "./read-table.ts";
import { describeRelation } from "./relation.ts";
import { triggerDelta } from "./trigger-delta.ts";

export function tableExtractor(
  queues: Queues,
  connections: SourceConnections,
  source: DataSource,
  spec: TableSource,
): Extractor {
  async function* read(wanted: Wanted, { signal }: Caller): AsyncGenerator<Posting[]> {
    const session = await SourceSession.open(await connections.get(spec.connection), "read", signal);
    try {
      yield* readSelected({ session, source, relation: await describeRelation(session, spec) }, wanted);
    } finally {
      await session.close();
    }
  }
  const delta =
    spec.delta?.method === "trigger"
      ? triggerDelta(queues.db.sql, connections, source, spec)
      : deltaByReading(source, read, spec.delta, queues.clock, connections.timeZone);
  return { numbering: "row", read, ...delta };
}
