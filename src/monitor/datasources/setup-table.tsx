import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { DataSource } from "../../client/client.ts";
import { count, counted } from "../../model/amounts.ts";
import { Action } from "../parts/action.tsx";
import { Facts } from "../parts/facts.tsx";
import { Moment, Status } from "../parts/marks.tsx";
import { spellSelection } from "../parts/spelling.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { may } from "../service/session.ts";
import { useLive } from "../service/use-live.ts";
import { type Range, SelectionInput, selectionOf } from "./selection-input.tsx";

export function SetupTableView({ datasource }: { datasource: DataSource }): VNode {
  const live = useLive((client) => client.setupTables.get(datasource.name), datasource.name);
  return (
    <Loaded live={live}>
      {(table) => (
        <>
          {table.status === "empty" ? (
            <Empty title="The setup table is empty">Init and full requests are refused until an admin fills it.</Empty>
          ) : (
            <Facts
              facts={{
                Status: <Status status={table.status} />,
                Rows: count(table.rows),
                Selection: spellSelection(table.selection),
                Filled: <Moment time={table.filledAt} />,
                "First delta starts at position": count(table.position ?? 0),
                "Queue held until": <Moment time={table.heldUntil} />,
              }}
            />
          )}
          {may("admin") && (
            <div class="controls">
              <Fill datasource={datasource} />
              {table.status === "filled" && <Clear name={datasource.name} />}
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}

function Fill({ datasource: { name, fields } }: { datasource: DataSource }): VNode {
  const [ranges, setRanges] = useState<Range[]>([]);
  return (
    <Action
      label="Fill"
      title="Fill the setup table?"
      confirm="Fill"
      call={(client) => client.setupTables.fill(name, { selection: selectionOf(ranges) })}
      done={({ rows }) => `Filled it with ${counted(rows, "row")}.`}
    >
      <p>The fill replaces what is there. Posting can go on meanwhile.</p>
      <SelectionInput fields={fields} ranges={ranges} onChange={setRanges} />
    </Action>
  );
}

function Clear({ name }: { name: string }): VNode {
  return (
    <Action
      label="Empty"
      title="Empty the setup table?"
      confirm="Empty"
      danger
      call={(client) => client.setupTables.empty(name)}
      done={() => "Emptied the setup table."}
    >
      <p>Init and full requests are refused until the next fill. Deltas go on.</p>
    </Action>
  );
}
