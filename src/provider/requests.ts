import type { DataSource } from "../model/datasource.ts";
import type { Filter } from "../model/selection.ts";
import type { Feed } from "../queue/requests/feed.ts";
import {
  type Opened,
  type OpenOptions,
  openFullRequest,
  openRequest,
  type Patience,
} from "../queue/requests/open-request.ts";
import type { Request } from "../queue/requests/request-table.ts";
import type { Subscription } from "../queue/subscriptions.ts";
import { feedFor } from "./feeds.ts";
import type { Provider } from "./provider.ts";

export function requestNext(
  provider: Provider,
  subscription: Subscription,
  options: Omit<OpenOptions, "feedFor">,
): Promise<Opened> {
  return openRequest(provider.queues, subscription, {
    ...options,
    feedFor: (source, mode) => feedFor(provider, source, mode),
  });
}

interface FullRequestOptions extends Patience {
  owner: string;
  fields: string[] | null;
  /** Called again if the definition changes before the request is stored. */
  filterFor(source: DataSource): Filter | null;
  packageSize: number;
  /** For rows that were read already. By default they come from the source. */
  feed?: Feed | undefined;
}

export function requestFull(
  provider: Provider,
  name: string,
  { filterFor, ...options }: FullRequestOptions,
): Promise<Request> {
  return provider.queues.catalog.withCurrent(name, (source) =>
    openFullRequest(provider.queues, source, {
      ...options,
      filter: filterFor(source),
      feed: options.feed ?? feedFor(provider, source, "full"),
    }),
  );
}
