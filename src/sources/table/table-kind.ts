import type { TableSource } from "../../model/extractor-sources.ts";
import type { Posting } from "../../model/posting.ts";
import { draftOf } from "../check-source.ts";
import { inSession, SourceSession } from "../connections/source-session.ts";
import { deltaCapabilities } from "../delta-capabilities.ts";
import type { ReadContext, ReadOptions } from "../extractor.ts";
import type { SourceKind } from "../source-kind.ts";
import { byReading, type DeltaMethod } from "./delta-method.ts";
import { proposeFields } from "./propose-fields.ts";
import { readSelected } from "./read-table.ts";
import { bind, describeRelation } from "./relation.ts";
import { triggerMethod } from "./trigger-delta.ts";

const methods: Record<NonNullable<TableSource["delta"]>["method"], DeltaMethod> = {
  compare: byReading,
  field: byReading,
  trigger: triggerMethod,
};

const methodOf = ({ delta }: TableSource): DeltaMethod => methods[delta?.method ?? "compare"];

/** A table, view or query in a Postgres database. */
export const tableKind: SourceKind<TableSource> = {
  capabilities: (spec, keyed) => deltaCapabilities(spec, keyed, [spec.table, spec.query]),

  async check(sources, name, input, spec) {
    const connection = await sources.connections.get(spec.connection);
    const source = await inSession(connection, "read", sources.background.signal, async (session) => {
      const relation = await describeRelation(session, spec);
      const draft = draftOf(name, input, spec, input.fields ?? (await proposeFields(session, relation)));
      for (const column of draft.transferred) bind(relation, column);
      if (spec.delta?.method === "field") bind(relation, draft.column(spec.delta.field));
      return draft;
    });
    await methodOf(spec).install?.(sources, source, spec);
    return source.definition;
  },

  extractor(sources, source, spec) {
    async function* read(options: ReadOptions, { signal }: ReadContext): AsyncGenerator<Posting[]> {
      const session = await SourceSession.open(await sources.connections.get(spec.connection), "read", signal);
      try {
        yield* readSelected({ session, source, relation: await describeRelation(session, spec) }, options);
      } finally {
        await session.close();
      }
    }
    return { numbering: "row", read, ...methodOf(spec).delta(sources, source, spec, read) };
  },

  async tearDown(sources, scope) {
    for (const method of Object.values(methods)) await method.tearDown?.(sources, scope);
  },
};
