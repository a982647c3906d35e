import type { ComponentChildren, VNode } from "preact";
import type { Queue } from "../../client/client.ts";
import { withoutRoute } from "../../client/errors.ts";
import { count } from "../../core/model/amounts.ts";
import { Facts } from "../parts/facts.tsx";
import { subscriberName } from "../parts/format.ts";
import { CheckFilter, List, SearchFilter } from "../parts/list.tsx";
import { Ago, Faint, Flags } from "../parts/marks.tsx";
import { Empty, Failure } from "../parts/notices.tsx";
import { Page } from "../parts/page.tsx";
import { sizeColumns, sizeFacts } from "../parts/sizes.ts";
import type { Column } from "../parts/table.tsx";
import { href, useAddress } from "../state/address.ts";
import { useAttempt } from "../state/service-calls.ts";
import { may, session } from "../state/session.ts";
import { refreshAll, useLive } from "../state/use-live.ts";
import { holdersOf, QueueBar } from "../views/queue-picture.tsx";
import { explainFlag } from "../views/subscription-list.tsx";
import { explainFlags } from "./replication-pages.tsx";

const attentionLimit = 5;

const columns: Column<Queue>[] = [
  { heading: "Queue", sort: "name", cell: ({ name }) => name },
  {
    heading: "Description",
    optional: true,
    cell: ({ description }) => (
      <span class="clipped short faint" title={description}>
        {description}
      </span>
    ),
  },
  {
    heading: "Subscriptions",
    sort: "-subscriptions",
    numeric: true,
    optional: true,
    cell: (queue) => count(queue.subscriptions),
  },
  { heading: "Requests", sort: "-requests", numeric: true, optional: true, cell: ({ requests }) => count(requests) },
  ...sizeColumns(true),
  {
    heading: "Pending",
    hint: "The rows that its slowest subscriber has not confirmed, before any selection",
    sort: "-pendingRows",
    numeric: true,
    cell: ({ pendingRows }) => <span class={pendingRows > 0 ? "strong" : "faint"}>{count(pendingRows)}</span>,
  },
  { heading: "Contents", optional: true, cell: (queue) => <QueueBar queue={queue} /> },
  {
    heading: "Held by",
    hint: "Who keeps its oldest rows",
    optional: true,
    cell: (queue) => {
      const [first, second] = holdersOf(queue);
      return (
        <>
          <span class="clipped">{first ?? <Faint />}</span>
          {second && <small>and {second}</small>}
        </>
      );
    },
  },
  {
    heading: "Notes",
    cell: ({ flags, waitingPostings }) => (
      <span class="inline">
        <Flags flags={flags} />
        {waitingPostings > 0 && (
          <span class="faint" title="Postings that wait for a run">
            {count(waitingPostings)} waiting
          </span>
        )}
      </span>
    ),
  },
];

export function QueuesPage(): VNode {
  const { query } = useAddress();
  const overview = useLive((client) => client.monitoring.overview(), []).data;
  return (
    <Page title="Queues">
      <Facts
        as="figures"
        facts={
          overview
            ? {
                Queues: count(overview.queues),
                Requests: count(overview.requests),
                ...sizeFacts(overview),
                "Next reorganization": <Ago time={overview.nextReorganization} />,
              }
            : { Queues: <Faint /> }
        }
      />
      <Attention />
      {may("operator") && <SampleActivity />}
      <List
        load={(client, wanted) => client.queues.list(wanted)}
        filters={{ search: query.search, flagged: query.flagged ? true : undefined }}
        sort="-pendingRows"
        columns={columns}
        hrefOf={({ name }) => href(["queues", name])}
        empty={
          <Empty title="No queues yet">
            Each DataSource has one. Define one with <code>PUT /v1/datasources/NAME</code>, or start the service with{" "}
            <code>--demo</code> for sample content.
          </Empty>
        }
      >
        <SearchFilter />
        <CheckFilter name="flagged" label="Flagged only" />
      </List>
    </Page>
  );
}

/**
 * Lists flagged replications, failing sources, and the flagged subscriptions with the most pending rows. It takes no
 * room while all is well.
 */
function Attention(): VNode | null {
  const { data } = useLive(
    (client) =>
      Promise.all([
        client.queues.list({ failing: true, limit: attentionLimit }),
        client.subscriptions.list({ flagged: true, sort: "-pendingRows", limit: attentionLimit }),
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
        <AttentionEntry
          key={replication.name}
          path={["replications", replication.name]}
          flags={replication.flags}
          why={explainFlags(replication)}
        >
          The replication <strong>{replication.name}</strong>
        </AttentionEntry>
      ))}
      {failing.map(({ name, failure }) => (
        <AttentionEntry key={name} path={["queues", name]} flags={["failing"]} why={failure!.detail}>
          The source of <strong>{name}</strong>
        </AttentionEntry>
      ))}
      {queues.next && (
        <a class="more" href={href(["queues"], { search: "failing" })}>
          All failing sources
        </a>
      )}
      {flagged.map((subscription) => {
        const { id, flags, datasource } = subscription;
        const why = flags.map((flag) => explainFlag(flag, subscription)).join(" ");
        return (
          <AttentionEntry key={id} path={["subscriptions", id]} flags={flags} why={why}>
            <strong>{subscriberName(subscription)}</strong> on {datasource}
          </AttentionEntry>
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

interface AttentionEntryProps {
  path: (string | number)[];
  flags: string[];
  why: string;
  children: ComponentChildren;
}

function AttentionEntry({ path, flags, why, children }: AttentionEntryProps): VNode {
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

/** Offers to start or remove the sample activity, on a service that has the sample content. */
function SampleActivity(): VNode | null {
  const activity = useLive((client) => client.content.sampleActivity(), []).data;
  const { busy, error, start } = useAttempt<unknown>();
  if (!activity?.datasources.length) return null;
  const { running, datasources } = activity;
  const toggle = (): Promise<void> =>
    start(({ content }) => (running ? content.stopSampleActivity() : content.startSampleActivity())).then(refreshAll);
  return (
    <>
      <section class="panel offer" aria-label="Sample activity">
        {running ? (
          <p>
            <strong>Sample activity is running.</strong> Watch the subscribers of{" "}
            <a href={href(["queues", datasources[0]!])}>{datasources[0]}</a>, or{" "}
            <a href={href(["datasources", datasources[0]!, "pull"])}>pull from it</a> yourself. Removing it ends them
            and deletes the made-up documents.
          </p>
        ) : (
          <p>
            <strong>See the queues at work.</strong> Sample subscribers pull from {datasources.join(", ")}, while
            made-up documents are posted there every two seconds.
          </p>
        )}
        <button type="button" class={running ? undefined : "primary"} disabled={busy} onClick={toggle}>
          {running ? "Remove sample activity" : "Add sample activity"}
        </button>
      </section>
      {error && <Failure error={error} />}
    </>
  );
}
