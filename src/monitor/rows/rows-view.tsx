import type { VNode } from "preact";
import type { Bounds, Change, Field, OdpClient, Page, PageQuery } from "../../client/client.ts";
import { Switch } from "../parts/filters.tsx";
import { Pager } from "../parts/pager.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { useLive } from "../service/use-live.ts";
import { hrefWith, useAddress } from "../shell/address.ts";
import { ChangeTable } from "./change-table.tsx";
import { Download } from "./download.tsx";
import type { RowHolder } from "./row-holder.ts";
import { RowTable } from "./values.tsx";

const ways = { changes: "Before and after", delivered: "As delivered" };
const limit = 50;
const noFields: Field[] = [];

export function RowsView({ holder, bounds = {} }: { holder: RowHolder; bounds?: Bounds }): VNode {
  const { cursor, as } = useAddress().query;
  const wanted = { ...bounds, cursor, limit };
  const head = bounds.to === undefined ? holder.head : undefined;
  const live = useLive((client) => firstFilledPage(client, holder, wanted), [wanted, holder.isFixed], {
    isFinal: () => holder.isFixed === true,
  });
  // The definition only adds labels and alignment, so the rows show without it too.
  const definition = useLive((client) => client.datasources.get(holder.datasource), [], {
    isFinal: () => true,
    unlisted: true,
  });
  const fields = definition.data?.fields ?? noFields;
  return (
    <Loaded live={live}>
      {({ items, next }) =>
        items.length === 0 && next === null && cursor === undefined ? (
          <Empty title="No rows">{holder.whyEmpty}</Empty>
        ) : (
          <div class="stack paged">
            <div class="controls">
              <Switch name="as" label="Show rows" choices={ways} />
              {head !== undefined && next !== null && (
                <a class="button" href={hrefWith({ cursor: String(Math.max(0, head - limit)), change: undefined })}>
                  Newest
                </a>
              )}
              <Download {...holder.workbook(bounds)} />
            </div>
            {items.length === 0 ? (
              <Empty title="No more rows" />
            ) : as === "delivered" ? (
              <RowTable rows={items.flatMap(({ delivered }) => delivered)} fields={fields} />
            ) : (
              <ChangeTable changes={items} datasource={holder.datasource} fields={fields} />
            )}
            <Pager
              next={next}
              outdated={live.outdated}
              previous={holder.hidesNothing ? stepBack(cursor, bounds.from ?? holder.tail ?? 0) : undefined}
            />
          </div>
        )
      }
    </Loaded>
  );
}

/** The service searches only so far in one call, so under a narrow selection a page may be empty and have a next. */
async function firstFilledPage(client: OdpClient, holder: RowHolder, query: PageQuery & Bounds): Promise<Page<Change>> {
  let page = await holder.changes(client, query);
  while (page.items.length === 0 && page.next !== null)
    page = await holder.changes(client, { ...query, cursor: page.next });
  return page;
}

/** A cursor is a position. The empty one is the first page. */
function stepBack(cursor: string | undefined, first: number): string {
  const position = Number(cursor) - limit;
  return position > first ? String(position) : "";
}
