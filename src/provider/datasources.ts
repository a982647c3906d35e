import type { DefinitionInput } from "../model/definition.ts";
import { normalizeDefinition, normalizeName } from "../model/normalize-definition.ts";
import { deleteDataSource } from "../queue/definitions/clear-queue.ts";
import { type DefinitionChange, defineDataSource } from "../queue/definitions/define-datasource.ts";
import type { Provider } from "./provider.ts";

export function putDataSource(
  { queues }: Provider,
  name: string,
  input: DefinitionInput,
  reset = false,
): Promise<DefinitionChange> {
  return defineDataSource(queues, normalizeName(name), normalizeDefinition(input), { reset });
}

export function removeDataSource({ queues }: Provider, name: string, force: boolean): Promise<void> {
  return queues.catalog.withCurrent(name, (source) =>
    queues.locks.run(source, (queue) => deleteDataSource(queue, source, force)),
  );
}
