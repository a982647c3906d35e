import type { VNode } from "preact";
import { List } from "../parts/list.tsx";
import { Page } from "../parts/page.tsx";
import { Empty } from "../parts/states.tsx";
import { href } from "../shell/address.ts";
import { heldBackBy, lagOf, ReplicationStatus, tableCounts } from "./replication-facts.tsx";

export function ReplicationsPage(): VNode {
  return (
    <Page title="Replications">
      <List
        load={(client, wanted) => client.replications.list(wanted)}
        hrefOf={({ name }) => href(["replications", name])}
        columns={[
          { heading: "Replication", cell: ({ name }) => name },
          { heading: "Connection", optional: true, cell: ({ connection }) => connection },
          { heading: "Method", optional: true, cell: ({ method }) => method },
          { heading: "Status", cell: ReplicationStatus },
          { heading: "Tables", wraps: true, cell: tableCounts },
          { heading: "Lag", numeric: true, cell: lagOf },
          { heading: "Log held back", numeric: true, optional: true, cell: heldBackBy },
        ]}
        empty={
          <Empty title="No replications yet">
            A replication makes a DataSource of each table in a database. Start one with <code>odp replicate</code>.
          </Empty>
        }
      />
    </Page>
  );
}
