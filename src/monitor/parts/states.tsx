import type { ComponentChildren, VNode } from "preact";
import { type Problem, ProblemError } from "../../client/client.ts";
import type { Live } from "../service/use-live.ts";
import { Log } from "./log.tsx";
import type { Tone } from "./marks.tsx";
import { Table } from "./table.tsx";

interface Message {
  title: string;
  children?: ComponentChildren;
}

export function Notice({ tone, title, children }: Message & { tone: Tone }): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <strong>{title}</strong>
      <div>{children}</div>
    </div>
  );
}

export function Empty({ title, children }: Message): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <div>{children}</div>
    </div>
  );
}

export function Failure({ error }: { error: Error }): VNode {
  const problem = error instanceof ProblemError ? error.problem : undefined;
  return (
    <>
      <Notice tone="bad" title={problem?.title ?? "The call failed"}>
        {error.message}
      </Notice>
      {problem?.code === "invalid-rows" && <RowErrors errors={problem.errors} />}
      {Array.isArray(problem?.log) && problem.log.length > 0 && <Log entries={problem.log} />}
    </>
  );
}

export function RowErrors({ errors = [] }: { errors: Problem["errors"] }): VNode | null {
  if (errors.length === 0) return null;
  return (
    <Table
      rows={errors}
      columns={[
        {
          heading: errors[0]!.line === undefined ? "Row" : "Line",
          numeric: true,
          cell: ({ line, row }) => line ?? row,
        },
        { heading: "Field", cell: ({ field }) => field },
        { heading: "Value", cell: ({ value }) => <code>{JSON.stringify(value)}</code> },
        { heading: "Cause", wraps: true, cell: ({ message }) => message },
      ]}
    />
  );
}

interface LoadedProps<Data> {
  live: Live<Data>;
  children: (data: Data) => ComponentChildren;
}

export function Loaded<Data>({ live: { data, error, outdated }, children }: LoadedProps<Data>): VNode {
  if (data !== undefined) {
    return (
      <div class="stack" aria-busy={outdated}>
        {children(data)}
      </div>
    );
  }
  if (error) return <Failure error={error} />;
  return (
    <div class="empty loading" role="status">
      Loading…
    </div>
  );
}
