import type { VNode } from "preact";
import type { DryRun, Field } from "../../client/client.ts";
import { count } from "../../model/amounts.ts";
import { Facts, labelOf } from "../parts/facts.tsx";
import { Notice, RowErrors } from "../parts/states.tsx";
import { RowTable } from "../rows/values.tsx";
import { typeOptions } from "./reading-options.tsx";

/** What a file would do to one DataSource. */
export function DryRunReport({ run, fields = [] }: { run: DryRun; fields?: Field[] }): VNode {
  const { format = {}, ignoredColumns = [], rows, error, errors } = run;
  const readAs = Object.entries(typeOptions(format)).map(([name, text]) => `${labelOf(name).toLowerCase()} “${text}”`);
  return (
    <>
      {readAs.length > 0 && <p class="faint">Read with {readAs.join(", ")}.</p>}
      {error === undefined ? (
        <Facts
          as="figures"
          facts={{
            "Would create": count(run.created),
            "Would change": count(run.updated),
            "Would delete": <span class={run.deleted > 0 ? "bad toned" : undefined}>{count(run.deleted)}</span>,
            Unchanged: count(run.unchanged),
          }}
        />
      ) : (
        <Notice tone="bad" title="The file cannot be read">
          {error}
        </Notice>
      )}
      <RowErrors errors={errors} />
      {ignoredColumns.length > 0 && (
        <Notice tone="warn" title="Some columns are left out">
          {ignoredColumns.map(({ column, heading, reason }) => (
            <p key={column}>
              {heading ?? `Column ${column}`}: {reason}
            </p>
          ))}
        </Notice>
      )}
      {rows.length > 0 && (
        <section class="stack titled">
          <h3>First rows</h3>
          <RowTable rows={rows} fields={fields} />
        </section>
      )}
    </>
  );
}
