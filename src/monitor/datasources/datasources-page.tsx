import type { VNode } from "preact";
import type { DataSource } from "../../client/client.ts";
import { SearchFilter } from "../parts/filters.tsx";
import { List } from "../parts/list.tsx";
import { Faint } from "../parts/marks.tsx";
import { Page } from "../parts/page.tsx";
import { Empty } from "../parts/states.tsx";
import type { Column } from "../parts/table.tsx";
import { may } from "../service/session.ts";
import { href, useAddress } from "../shell/address.ts";
import { NewFromFile } from "../uploads/new-from-file.tsx";

const columns: Column<DataSource>[] = [
  { heading: "DataSource", cell: ({ name }) => name },
  { heading: "Description", wraps: true, cell: ({ description }) => description },
  { heading: "Source", optional: true, cell: ({ source }) => source.kind },
  { heading: "Semantics", optional: true, cell: ({ semantics }) => semantics },
  { heading: "Delta process", optional: true, cell: ({ deltaProcess }) => deltaProcess },
  { heading: "Fields", numeric: true, optional: true, cell: ({ fields }) => fields.length },
  { heading: "Released", optional: true, cell: ({ released }) => (released ? <Faint>yes</Faint> : "no") },
];

export function DataSourcesPage(): VNode {
  const { query } = useAddress();
  return (
    <Page title="DataSources" actions={may("admin") && <NewFromFile />}>
      <List
        load={(client, wanted) => client.datasources.list(wanted)}
        filters={{ search: query.search }}
        columns={columns}
        hrefOf={({ name }) => href(["datasources", name])}
        empty={
          <Empty title="No DataSources yet">
            An admin makes one of a file here, defines one with <code>PUT /v1/datasources/NAME</code>, or activates one
            from <code>/v1/content</code>.
          </Empty>
        }
      >
        <SearchFilter />
      </List>
    </Page>
  );
}
