import type { Page } from "../../rest/contract/common.ts";
import type {
  NewSubscription,
  Rewound,
  Subscription,
  SubscriptionSort,
  SubscriptionStatus,
} from "../../rest/contract/subscriptions.ts";
import type { NameQuery } from "../pages.ts";
import { type CallOptions, route } from "../transport.ts";
import { Topic } from "./topic.ts";

export interface SubscriptionQuery extends NameQuery {
  datasource?: string | undefined;
  /** Part of its name, in any letter case. */
  subscriber?: string | undefined;
  flagged?: boolean | undefined;
  sort?: SubscriptionSort | undefined;
}

export class SubscriptionCalls extends Topic {
  /** Subscribes, or gives the subscription that the same call made before. */
  create(subscription: NewSubscription, options?: CallOptions): Promise<Subscription> {
    return this.http.call("POST", "/v1/subscriptions", { ...options, json: subscription, repeatable: true });
  }

  list(query: SubscriptionQuery = {}, options?: CallOptions): Promise<Page<SubscriptionStatus>> {
    return this.http.call("GET", "/v1/subscriptions", { ...options, query });
  }

  get(id: number, options?: CallOptions): Promise<SubscriptionStatus> {
    return this.http.call("GET", route`/v1/subscriptions/${id}`, options);
  }

  update(
    id: number,
    changes: Partial<Pick<Subscription, "relevance" | "owner">>,
    options?: CallOptions,
  ): Promise<Subscription> {
    return this.http.call("PATCH", route`/v1/subscriptions/${id}`, { ...options, json: changes, repeatable: true });
  }

  delete(id: number, options?: CallOptions): Promise<void> {
    return this.http.call("DELETE", route`/v1/subscriptions/${id}`, options);
  }

  /** Puts the pointer back before a request, and cancels that one and all later ones. */
  rewind(id: number, request: number, options?: CallOptions): Promise<Rewound> {
    return this.http.call("POST", route`/v1/subscriptions/${id}/rewind`, { ...options, json: { request } });
  }
}
