import type { VNode } from "preact";
import type { SubscriptionStatus } from "../../client/client.ts";
import { counted } from "../../model/amounts.ts";
import { Flags } from "../parts/marks.tsx";
import { age, duration } from "../parts/spelling.ts";
import { useLive } from "../service/use-live.ts";
import { href } from "../shell/address.ts";
import { nameOf } from "./subscription-names.ts";

type Flag = SubscriptionStatus["flags"][number];

export function explain(flag: Flag, { pendingRows, confirmedAt, createdAt, openRequest }: SubscriptionStatus): string {
  switch (flag) {
    case "stalled":
      return `Holds ${counted(pendingRows, "row")} and has confirmed nothing for ${duration(age(confirmedAt ?? createdAt))}.`;
    case "unconfirmed":
      return `Opened request ${openRequest} and never confirmed it.`;
    case "expired":
      return "Reorganization deleted rows that it had not confirmed.";
  }
}

/** The flagged subscriptions that hold most. It takes no room while all is well. */
export function Attention(): VNode | null {
  const wanted = { flagged: true, sort: "-pendingRows", limit: 5 } as const;
  const page = useLive((client) => client.subscriptions.list(wanted), []).data;
  if (!page?.items.length) return null;
  return (
    <section class="panel attention" aria-label="Needs attention">
      {page.items.map((subscription) => (
        <a key={subscription.id} href={href(["subscriptions", subscription.id])}>
          <span class="inline">
            <Flags flags={subscription.flags} />
          </span>
          <span>
            <strong>{nameOf(subscription)}</strong> on {subscription.datasource}
          </span>
          <span class="faint">{subscription.flags.map((flag) => explain(flag, subscription)).join(" ")}</span>
        </a>
      ))}
      {page.next && (
        <a class="more" href={href(["subscriptions"], { flagged: "true" })}>
          All flagged subscriptions
        </a>
      )}
    </section>
  );
}
