import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Reorganization, Retention } from "../../client/client.ts";
import { count, counted, size } from "../../model/amounts.ts";
import { Action, type ActionProps } from "../parts/action.tsx";
import { NumberInput } from "../parts/inputs.tsx";
import { Notice } from "../parts/states.tsx";
import { type Column, Table } from "../parts/table.tsx";
import { href } from "../shell/address.ts";

type Freed = Omit<Reorganization["queues"][number], "datasource">;

export const freedColumns: Column<Freed>[] = [
  { heading: "Rows", numeric: true, cell: ({ deletedRows }) => count(deletedRows) },
  { heading: "Units", numeric: true, optional: true, cell: ({ deletedUnits }) => count(deletedUnits) },
  { heading: "Freed", numeric: true, cell: ({ freedBytes }) => size(freedBytes) },
  { heading: "Expired requests", numeric: true, optional: true, cell: ({ expiredRequests }) => count(expiredRequests) },
];

export function FreedByQueue({ run }: { run: Reorganization }): VNode | null {
  if (run.queues.length === 0) return null;
  return (
    <Table
      rows={run.queues}
      hrefOf={({ datasource }) => href(["queues", datasource])}
      columns={[{ heading: "Queue", cell: ({ datasource }) => datasource }, ...freedColumns]}
    />
  );
}

function outcome({ deletedRows, freedBytes, expiredRequests }: Reorganization): string {
  return `${counted(deletedRows, "row")} (${size(freedBytes)}), expiring ${counted(expiredRequests, "request")}`;
}

type RunProps = Omit<ActionProps<Reorganization>, "call"> & { retention: Retention; dryRun?: true };

function Run({ retention, dryRun, children, ...action }: RunProps): VNode {
  const [recoveryHours, setHours] = useState(retention.recoveryHours);
  return (
    <Action
      {...action}
      onOpen={() => setHours(retention.recoveryHours)}
      call={(client) => client.reorganizations.run({ dryRun, recoveryHours })}
    >
      <p>{children}</p>
      <NumberInput
        label="Recovery period, in hours"
        hint="For this run only."
        value={recoveryHours}
        onChange={setHours}
      />
    </Action>
  );
}

export function DryRun({ retention }: { retention: Retention }): VNode {
  const report = (run: Reorganization): VNode => (
    <>
      <Notice tone="busy" title={`It would delete ${outcome(run)}.`} />
      <FreedByQueue run={run} />
    </>
  );
  return (
    <Run label="Dry run" title="Start a dry run" confirm="Start dry run" retention={retention} dryRun done={report}>
      It counts what reorganization would delete now, and deletes nothing.
    </Run>
  );
}

export function Reorganize({ retention }: { retention: Retention }): VNode {
  return (
    <Run
      label="Reorganize"
      title="Reorganize all queues now?"
      confirm="Reorganize"
      danger
      retention={retention}
      done={(run) => `Deleted ${outcome(run)}.`}
    >
      It deletes the rows that all subscribers confirmed before the recovery period, and those that are overdue for
      subscribers of low or medium relevance. Nobody can rewind to them afterwards.
    </Run>
  );
}
