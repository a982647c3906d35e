import { DataSource } from "../model/datasource.ts";
import type { Definition, DefinitionInput, FieldInput } from "../model/definition.ts";
import { hasCode, OdpError } from "../model/errors.ts";
import type { FunctionSource, TableSource } from "../model/extractor-sources.ts";
import { normalizeDefinition } from "../model/normalize-definition.ts";
import type { Queues } from "../queue/queues.ts";
import { abapTypes } from "../types/field.ts";
import { inSession } from "./connections/source-session.ts";
import { quietCaller } from "./extractor.ts";
import { deltaScale } from "./field-delta/delta-scale.ts";
import { describeModule, type Sources } from "./function/function-extractor.ts";
import { proposeFields } from "./table/propose-fields.ts";
import { bind, describeRelation } from "./table/relation.ts";
import { ensureTriggerLog } from "./table/trigger-delta.ts";

/** A table or a module can supply the fields. */
export type OpenDefinition = Omit<DefinitionInput, "fields"> & { fields?: FieldInput[] | undefined };

/** Completes a definition from its source and holds it against that, so that a mistake shows now and not at the first request. */
export async function checkedDefinition(
  queues: Queues,
  sources: Sources,
  name: string,
  input: OpenDefinition,
): Promise<Definition> {
  const { source: spec, fields } = input;
  try {
    if (spec?.kind === "table") return await checkTable(queues, sources, name, input, spec);
    if (spec?.kind === "function") return await checkFunction(queues, sources, name, input, spec);
  } catch (error) {
    // An error with an SQL state is the source's verdict on the definition. Without one, the source is down.
    throw hasCode(error, "extraction-failed") && error.extensions.sqlState ? invalid(error.message) : error;
  }
  if (!fields) throw invalid('"fields" is missing. Only a table or function source can supply them.');
  return normalizeDefinition({ ...input, fields });
}

async function checkTable(
  queues: Queues,
  { connections }: Sources,
  name: string,
  input: OpenDefinition,
  spec: TableSource,
): Promise<Definition> {
  const { signal } = queues.background;
  const connection = await connections.get(spec.connection);
  const source = await inSession(connection, "read", signal, async (session) => {
    const relation = await describeRelation(session, spec);
    const draft = draftOf(name, input, spec, input.fields ?? (await proposeFields(session, relation)));
    for (const column of draft.transferred) bind(relation, column);
    if (spec.delta?.method === "field") bind(relation, draft.column(spec.delta.field));
    return draft;
  });
  if (spec.delta?.method === "trigger") await ensureTriggerLog(queues.db.sql, connection, source, spec, signal);
  return source.definition;
}

async function checkFunction(
  queues: Queues,
  sources: Sources,
  name: string,
  input: OpenDefinition,
  spec: FunctionSource,
): Promise<Definition> {
  const module = await describeModule(sources.modules, spec, quietCaller(queues.background.signal)).catch((error) => {
    throw hasCode(error, "extraction-failed") ? invalid(error.message) : error;
  });
  const connection = spec.connection ?? module.connection;
  if (connection !== undefined) await sources.connections.get(connection);
  const fields = input.fields ?? module.fields;
  if (!fields) throw invalid(`"fields" is missing, and the extractor ${spec.name} declares none.`);
  const isField = (field: FieldInput): boolean => typeof field?.name === "string" && abapTypes.includes(field.type);
  if (!Array.isArray(fields) || !fields.every(isField)) {
    throw invalid(
      `Each field of the extractor ${spec.name} needs a name and one of these types: ${abapTypes.join(", ")}.`,
    );
  }
  return draftOf(name, input, spec, fields).definition;
}

function draftOf(
  name: string,
  input: OpenDefinition,
  spec: TableSource | FunctionSource,
  fields: FieldInput[],
): DataSource {
  try {
    const source = DataSource.draft(name, normalizeDefinition({ ...input, fields }));
    checkDelta(source, spec);
    return source;
  } catch (error) {
    if (input.fields || !hasCode(error, "invalid-definition")) throw error;
    const detail = `${error.message} The proposed fields are in "fields": correct them, and send them with the definition.`;
    throw new OdpError(error.code, detail, { ...error.extensions, fields });
  }
}

function checkDelta(source: DataSource, { delta, realtime }: TableSource | FunctionSource): void {
  if (delta?.method !== "field") {
    if (source.keyed || (!delta && !realtime)) return;
    throw invalid(
      `A ${delta?.method ?? "compare"} delta needs a key. Mark the key fields with "key": true, or use the method "field".`,
    );
  }
  const column = source.findColumn(delta.field);
  if (!column) throw invalid(`The delta field ${delta.field} is not among the fields.`);
  if (deltaScale(column)) return;
  throw invalid(
    `The delta field ${column.name} is ${column.type}. It must be a time stamp, a date, a whole or decimal number, or NUMC.`,
  );
}

function invalid(detail: string): OdpError {
  return new OdpError("invalid-definition", detail);
}
