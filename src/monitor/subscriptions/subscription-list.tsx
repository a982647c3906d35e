import type { VNode } from "preact";
import { CheckFilter, SearchFilter } from "../parts/filters.tsx";
import { List } from "../parts/list.tsx";
import { Ago, Faint, Flags, Status, Tsn } from "../parts/marks.tsx";
import { Empty } from "../parts/states.tsx";
import { href, useAddress } from "../shell/address.ts";
import { PendingRows } from "./pending.tsx";
import { nameOf } from "./subscription-names.ts";

export function SubscriptionList({ datasource }: { datasource?: string }): VNode {
  const { query } = useAddress();
  return (
    <List
      load={(client, wanted) => client.subscriptions.list({ ...wanted, datasource })}
      filters={{
        search: query.search,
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
          sort: "-pendingRows",
          numeric: true,
          cell: (found) => <PendingRows subscription={found} />,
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
          A consumer subscribes over REST, or with its first OData call that tracks changes. To try it here, open a{" "}
          <a href={href(datasource ? ["datasources", datasource, "pull"] : ["datasources"])}>DataSource</a> and pull
          from it.
        </Empty>
      }
    >
      <SearchFilter />
      <CheckFilter name="flagged" label="Flagged only" />
    </List>
  );
}

export function RequestLink({ id }: { id: number | null }): VNode {
  return id === null ? <Faint /> : <a href={href(["requests", id])}>{id}</a>;
}
