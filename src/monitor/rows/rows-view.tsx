import type { VNode } from "preact";
import type { Bounds, Field } from "../../client/client.ts";
import { Switch } from "../parts/filters.tsx";
import { Pager } from "../parts/list.tsx";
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
  const live = useLive((client) => holder.changes(client, wanted), wanted, {
    isFinal: ({ next }) => next !== null || head === undefined,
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
          <>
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
              <Empty title="No rows on this page">The selection lets none of these changes through.</Empty>
            ) : as === "delivered" ? (
              <RowTable rows={items.flatMap(({ delivered }) => delivered)} fields={fields} />
            ) : (
              <ChangeTable changes={items} fields={fields} />
            )}
            <Pager next={next} />
          </>
        )
      }
    </Loaded>
  );
}
