import { normalizeName } from "../model/normalize-definition.ts";
import { deleteDataSource } from "../queue/definitions/clear-queue.ts";
import { type DefinitionChange, defineDataSource } from "../queue/definitions/define-datasource.ts";
import { compareWithSource } from "../sources/compare-with-source.ts";
import { forgetExtractions } from "../sources/forget-extractions.ts";
import { capabilitiesOf, checkDefinition, tearDownUnused } from "../sources/kinds.ts";
import type { OpenDefinition } from "../sources/source-kind.ts";
import { checkLogistics, redefineLogistics } from "./logistics.ts";
import type { Provider } from "./provider.ts";

export function putDataSource(
  provider: Provider,
  name: string,
  input: OpenDefinition,
  reset = false,
): Promise<DefinitionChange> {
  // A definition that is refused leaves a log behind just as one that is replaced does.
  return define(provider, name, input, reset).finally(() => tearDownUnused(provider.sources, { name }));
}

async function define(
  { queues, sources, scheduler, timeZone }: Provider,
  givenName: string,
  input: OpenDefinition,
  reset: boolean,
): Promise<DefinitionChange> {
  const name = normalizeName(givenName);
  const definition = await checkDefinition(sources, name, input);
  checkLogistics(definition, timeZone);
  const change = await defineDataSource(queues, name, definition, {
    reset,
    compare: compareWithSource,
    async onChange(trx, change) {
      if (change.effect === "data-dropped") await forgetExtractions(trx, change.source.id);
      await redefineLogistics(trx, change, reset);
    },
  });
  if (capabilitiesOf(change.source).schedule) await scheduler.replan();
  return change;
}

export async function removeDataSource({ queues, sources }: Provider, name: string, force: boolean): Promise<void> {
  await queues.catalog.withCurrent(name, (source) =>
    queues.locks.run(source, async (queue) => {
      await deleteDataSource(queue, source, force);
      await forgetExtractions(queue.trx, source.id);
    }),
  );
  await tearDownUnused(sources, { name });
}
