import { createHash } from "node:crypto";
import { allItems, type CallOptions, type DataSource, type OdpClient, type Subscription } from "../client/client.ts";
import { loaderSubscriberType } from "../core/model/request.ts";
import type { Binding, Destination } from "./target.ts";
import { conflict, dropsRowIds, type Transfer, type Update } from "./transfer.ts";

/**
 * The binding to store with a load. A setting that the transfer leaves out keeps its value, and once an init or delta
 * is loaded the subscriber and process no longer change.
 */
export async function bindingFor(
  destination: Destination,
  transfer: Transfer,
  source: DataSource,
  update: Update,
): Promise<Omit<Binding, "fields">> {
  const kept = destination.binding;
  const { subscriber = kept?.subscriber ?? "odp-load", process = kept?.process } = destination.last ? kept! : transfer;
  return {
    datasource: source.name,
    subscriber,
    process: process ?? processFor(await destination.identity()),
    update,
    format: transfer.format ?? kept?.format,
    rowIds: dropsRowIds(source, update),
  };
}

/**
 * Derives a subscription's process name from its destination. The name is readable in the monitor, and stays the same
 * if the destination is deleted and made again.
 */
function processFor(identity: string): string {
  const hash = createHash("sha256").update(identity).digest("hex").slice(0, 8);
  return `${/[\w.-]{0,55}$/.exec(identity)![0]} ${hash}`.trim();
}

/** A destination has one position, so it belongs to one DataSource. */
export function requireSameSource({ binding, name }: Destination, { datasource, mirrors }: Transfer): void {
  if (mirrors && mirrors.rivals.length > 0 && binding?.datasource !== datasource) {
    throw conflict(
      `${[mirrors.title, ...mirrors.rivals].join(" and ")} would share the table ${name}. ` +
        `Give this one another name with --rename ${mirrors.title}=NAME, or put {schema} into --schema.`,
    );
  }
  if (binding && binding.datasource !== datasource.toUpperCase()) {
    const other = binding.datasource;
    throw conflict(
      `${name} is loaded from ${other}. Choose another target, or free this one with "odp load empty ${other}".`,
    );
  }
}

export type SubscriptionName = Pick<Binding, "datasource" | "subscriber" | "process">;

export async function findSubscription(
  client: OdpClient,
  { datasource, subscriber, process }: SubscriptionName,
  options: CallOptions,
): Promise<Subscription | undefined> {
  return (await allItems((page) => client.subscriptions.list({ ...page, datasource }, options))).find(
    (found) =>
      found.subscriberType === loaderSubscriberType && found.subscriber === subscriber && found.process === process,
  );
}

export async function endSubscription(client: OdpClient, name: SubscriptionName, signal?: AbortSignal): Promise<void> {
  const own = await findSubscription(client, name, { signal });
  if (own) await client.subscriptions.delete(own.id, { signal });
}
