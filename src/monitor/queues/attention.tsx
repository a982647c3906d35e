import type { ComponentChildren, VNode } from "preact";
import { withoutRoute } from "../../client/errors.ts";
import { Flags } from "../parts/marks.tsx";
import { tableCounts } from "../replications/replication-facts.tsx";
import { session } from "../service/session.ts";
import { useLive } from "../service/use-live.ts";
import { href } from "../shell/address.ts";
import { explain } from "../subscriptions/explain-flag.ts";
import { nameOf } from "../subscriptions/subscription-names.ts";

const limit = 5;

/** Replications and sources that fail, and the flagged subscriptions that hold most. It takes no room while all is well. */
export function Attention(): VNode | null {
  const { data } = useLive(
    (client) =>
      Promise.all([
        client.queues.list({ failing: true, limit }),
        client.subscriptions.list({ flagged: true, sort: "-pendingRows", limit }),
        session.hasReplications ? client.replications.list() : { items: [] },
      ]),
    session.hasReplications,
  );
  if (!data) return null;
  const [queues, subscriptions, { items }] = data;
  const replications = items.filter(({ flags }) => flags.length > 0);
  const failing = queues.items.filter(({ failure }) => failure !== null);
  const flagged = subscriptions.items.filter(({ flags }) => flags.some((flag) => flag !== "failing"));
  if (replications.length + failing.length + flagged.length === 0) return null;
  return (
    <section class="panel attention" aria-label="Needs attention">
      {replications.map((replication) => (
        <Entry
          key={replication.name}
          path={["replications", replication.name]}
          flags={replication.flags}
          why={replication.error ?? `Tables: ${tableCounts(replication)}.`}
        >
          The replication <strong>{replication.name}</strong>
        </Entry>
      ))}
      {failing.map(({ name, failure }) => (
        <Entry key={name} path={["queues", name]} flags={["failing"]} why={failure!.detail}>
          The source of <strong>{name}</strong>
        </Entry>
      ))}
      {queues.next && (
        <a class="more" href={href(["queues"], { search: "failing" })}>
          All failing sources
        </a>
      )}
      {flagged.map((subscription) => {
        const { id, flags, datasource } = subscription;
        const why = flags.map((flag) => explain(flag, subscription)).join(" ");
        return (
          <Entry key={id} path={["subscriptions", id]} flags={flags} why={why}>
            <strong>{nameOf(subscription)}</strong> on {datasource}
          </Entry>
        );
      })}
      {subscriptions.next && (
        <a class="more" href={href(["subscriptions"], { flagged: "true" })}>
          All flagged subscriptions
        </a>
      )}
    </section>
  );
}

interface EntryProps {
  path: (string | number)[];
  flags: string[];
  why: string;
  children: ComponentChildren;
}

function Entry({ path, flags, why, children }: EntryProps): VNode {
  return (
    <a href={href(path)}>
      <span class="inline">
        <Flags flags={flags} />
      </span>
      <span>{children}</span>
      <span class="faint">{withoutRoute(why)}</span>
    </a>
  );
}
