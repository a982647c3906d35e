import type { ComponentChildren, VNode } from "preact";
import type { OdpClient, Page, PageQuery } from "../../client/client.ts";
import { useLive } from "../service/use-live.ts";
import { useAddress } from "../shell/address.ts";
import { Pager } from "./pager.tsx";
import { Empty, Loaded } from "./states.tsx";
import { Table, type TableProps } from "./table.tsx";

const limit = 25;

interface ListProps<Item, Filters> extends Omit<TableProps<NoInfer<Item>>, "rows"> {
  /** The service sorts and filters, so the order holds across pages. */
  load(client: OdpClient, query: Filters & PageQuery & { sort: never }): Promise<Page<Item>>;
  /** What the user has narrowed the list by. */
  filters?: Filters;
  /** What to say if there is nothing, although no filter is set. */
  empty: VNode;
  /** The controls above it. */
  children?: ComponentChildren;
}

/** A live table whose order and page are in the address. `sort` is the order until the user chooses one. */
export function List<Item, Filters extends object>({
  load,
  filters,
  empty,
  children,
  ...table
}: ListProps<Item, Filters>): VNode {
  const { query } = useAddress();
  const sort = table.sort && (query.sort ?? table.sort);
  const wanted = { ...filters!, sort: sort as never, cursor: query.cursor, limit };
  const live = useLive((client) => load(client, wanted), wanted);
  const narrowed = query.cursor !== undefined || Object.values(filters ?? {}).some(Boolean);
  return (
    <section class="stack paged">
      {children && <div class="controls">{children}</div>}
      <Loaded live={live}>
        {({ items, next }) => (
          <>
            {items.length > 0 ? (
              <Table {...table} rows={items} sort={sort} />
            ) : narrowed ? (
              <Empty title="Nothing matches">Widen the filters to see more.</Empty>
            ) : (
              empty
            )}
            <Pager next={next} outdated={live.outdated} />
          </>
        )}
      </Loaded>
    </section>
  );
}
