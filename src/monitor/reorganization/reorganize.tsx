import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Reorganization, Retention } from "../../client/client.ts";
import { Action } from "../parts/action.tsx";
import { NumberInput } from "../parts/inputs.tsx";
import { count, counted, size } from "../parts/spelling.ts";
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

function useRecoveryHours(retention: Retention): { recoveryHours: number; reset(): void; input: VNode } {
  const [recoveryHours, set] = useState(retention.recoveryHours);
  return {
    recoveryHours,
    reset: () => set(retention.recoveryHours),
    input: (
      <NumberInput label="Recovery period, in hours" hint="For this run only." value={recoveryHours} onChange={set} />
    ),
  };
}

export function DryRun({ retention }: { retention: Retention }): VNode {
  const { recoveryHours, reset, input } = useRecoveryHours(retention);
  return (
    <Action
      label="Dry run"
      title="See what reorganization would delete"
      confirm="Start dry run"
      onOpen={reset}
      call={(client) => client.reorganizations.run({ dryRun: true, recoveryHours })}
      done={(run) => (
        <>
          <Notice tone="busy" title={`It would delete ${outcome(run)}.`} />
          <FreedByQueue run={run} />
        </>
      )}
    >
      {input}
    </Action>
  );
}

export function Reorganize({ retention }: { retention: Retention }): VNode {
  const { recoveryHours, reset, input } = useRecoveryHours(retention);
  return (
    <Action
      label="Reorganize"
      title="Reorganize all queues now?"
      confirm="Reorganize"
      danger
      onOpen={reset}
      call={(client) => client.reorganizations.run({ recoveryHours })}
      done={(run) => `Deleted ${outcome(run)}.`}
    >
      <p>
        It deletes the rows that all subscribers confirmed before the recovery period, and those that are overdue for
        subscribers of low or medium relevance. Nobody can rewind to them afterwards.
      </p>
      {input}
    </Action>
  );
}
