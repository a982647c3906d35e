import type { DefinitionInput } from "../model/definition.ts";
import { normalizeDefinition, normalizeName } from "../model/normalize-definition.ts";
import { deleteDataSource } from "../queue/definitions/clear-queue.ts";
import { type DefinitionChange, defineDataSource } from "../queue/definitions/define-datasource.ts";
import { checkLogistics, redefineLogistics } from "./logistics.ts";
import type { Provider } from "./provider.ts";

export async function putDataSource(
  { queues, scheduler, timeZone }: Provider,
  name: string,
  input: DefinitionInput,
  reset = false,
): Promise<DefinitionChange> {
  const definition = normalizeDefinition(input);
  checkLogistics(definition, timeZone);
  const change = await defineDataSource(queues, normalizeName(name), definition, {
    reset,
    onChange: (trx, change) => redefineLogistics(trx, change, reset),
  });
  if ("schedule" in definition.source) await scheduler.replan();
  return change;
}

export function removeDataSource({ queues }: Provider, name: string, force: boolean): Promise<void> {
  return queues.catalog.withCurrent(name, (source) =>
    queues.locks.run(source, (queue) => deleteDataSource(queue, source, force)),
  );
}
