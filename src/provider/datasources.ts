import { normalizeName } from "../model/normalize-definition.ts";
import { deleteDataSource } from "../queue/definitions/clear-queue.ts";
import { type DefinitionChange, defineDataSource } from "../queue/definitions/define-datasource.ts";
import { checkedDefinition, type OpenDefinition } from "../sources/check-source.ts";
import { dropUnusedTriggerLogs } from "../sources/table/trigger-registry.ts";
import { checkLogistics, redefineLogistics } from "./logistics.ts";
import type { Provider } from "./provider.ts";

export function putDataSource(
  provider: Provider,
  name: string,
  input: OpenDefinition,
  reset = false,
): Promise<DefinitionChange> {
  // A definition that is refused leaves a log behind just as one that is replaced does.
  return define(provider, name, input, reset).finally(() =>
    dropUnusedTriggerLogs(provider.queues, provider.sources.connections, name),
  );
}

async function define(
  { queues, sources, scheduler, timeZone }: Provider,
  givenName: string,
  input: OpenDefinition,
  reset: boolean,
): Promise<DefinitionChange> {
  const name = normalizeName(givenName);
  const definition = await checkedDefinition(queues, sources, name, input);
  checkLogistics(definition, timeZone);
  const change = await defineDataSource(queues, name, definition, {
    reset,
    onChange: (trx, change) => redefineLogistics(trx, change, reset),
  });
  if ("schedule" in definition.source) await scheduler.replan();
  return change;
}

export async function removeDataSource({ queues, sources }: Provider, name: string, force: boolean): Promise<void> {
  await queues.catalog.withCurrent(name, (source) =>
    queues.locks.run(source, (queue) => deleteDataSource(queue, source, force)),
  );
  await dropUnusedTriggerLogs(queues, sources.connections, name);
}
