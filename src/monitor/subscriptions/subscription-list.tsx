import type { VNode } from "preact";
import { count } from "../../model/amounts.ts";
import { asPattern, CheckFilter, TextFilter } from "../parts/filters.tsx";
import { List } from "../parts/list.tsx";
import { Ago, Faint, Flags, Status, Tsn } from "../parts/marks.tsx";
import { Empty } from "../parts/states.tsx";
import { href, useAddress } from "../shell/address.ts";
import { nameOf } from "./subscription-names.ts";

export function SubscriptionList({ datasource }: { datasource?: string }): VNode {
  const { query } = useAddress();
  return (
    <List
      load={(client, wanted) => client.subscriptions.list({ ...wanted, datasource })}
      filters={{
        subscriber: query.subscriber,
        pattern: asPattern(query.datasource),
        flagged: query.flagged ? true : undefined,
      }}
      sort="-pendingRows"
      hrefOf={({ id }) => href(["subscriptions", id])}
      columns={[
        {
          heading: "Subscriber",
          sort: "subscriber",
          cell: (found) => (
            <>
              <span class="clipped">{nameOf(found)}</span>
              {!datasource && <small class="narrow-only">{found.datasource}</small>}
            </>
          ),
        },
        !datasource && { heading: "DataSource", sort: "datasource", optional: true, cell: (found) => found.datasource },
        {
          heading: "Pending",
          hint: "Changes beyond the pointer, before the selection",
          sort: "-pendingRows",
          numeric: true,
          cell: ({ pendingRows }) => <span class={pendingRows > 0 ? "strong" : "faint"}>{count(pendingRows)}</span>,
        },
        {
          heading: "Status",
          cell: ({ status, flags }) => (
            <span class="inline">{flags.length > 0 ? <Flags flags={flags} /> : <Status status={status} />}</span>
          ),
        },
        { heading: "Oldest pending", optional: true, cell: ({ pendingSince }) => <Ago time={pendingSince} /> },
        {
          heading: "Last confirmed",
          optional: true,
          sort: "confirmedAt",
          cell: ({ confirmedAt }) => <Ago time={confirmedAt} />,
        },
        { heading: "Open request", optional: true, cell: ({ openRequest }) => <RequestLink id={openRequest} /> },
        { heading: "Type", optional: true, cell: ({ subscriberType }) => subscriberType },
        { heading: "Relevance", optional: true, cell: ({ relevance }) => relevance },
        { heading: "Pointer TSN", optional: true, cell: ({ pointerTsn }) => <Tsn tsn={pointerTsn} /> },
      ]}
      empty={
        <Empty title="No subscriptions yet">
          A consumer subscribes with <code>POST /v1/subscriptions</code>, or with its first OData call that tracks
          changes.
        </Empty>
      }
    >
      <TextFilter name="subscriber" label="Filter by subscriber" />
      {!datasource && <TextFilter name="datasource" label="Filter by DataSource" />}
      <CheckFilter name="flagged" label="Flagged only" />
    </List>
  );
}

export function RequestLink({ id }: { id: number | null }): VNode {
  return id === null ? <Faint /> : <a href={href(["requests", id])}>{id}</a>;
}
