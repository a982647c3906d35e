import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { DataSource } from "../../client/client.ts";
import { SelectionInput } from "../datasources/selection-input.tsx";
import { blankLine, type SelectionLine, selectionOf } from "../datasources/selection-lines.ts";
import { CurlLineFor } from "../parts/command.tsx";
import { Loaded } from "../parts/states.tsx";
import { useLive } from "../service/use-live.ts";
import { hrefWith, useAddress } from "../shell/address.ts";
import { decodeLines, encodeLines } from "./trace-address.ts";
import { TraceResult } from "./trace-result.tsx";

export function TraceView({ datasource }: { datasource: DataSource }): VNode {
  const { where } = useAddress().query;
  const [runs, setRuns] = useState(0);
  const lines = decodeLines(where);
  const selection = selectionOf(lines);
  function trace(typed: SelectionLine[]): void {
    if (encodeLines(typed) === where) setRuns(runs + 1);
    else location.assign(hrefWith({ where: encodeLines(typed) }));
  }
  return (
    <>
      <TraceForm key={where} datasource={datasource} given={lines} onTrace={trace} />
      {selection && <TraceResult key={`${runs} ${where}`} datasource={datasource} selection={selection} />}
    </>
  );
}

/** For a view that has not loaded the definition. */
export function TraceViewOf({ name }: { name: string }): VNode {
  const live = useLive((client) => client.datasources.get(name), name, { unlisted: true });
  return <Loaded live={live}>{(datasource) => <TraceView datasource={datasource} />}</Loaded>;
}

interface TraceFormProps {
  datasource: DataSource;
  given: SelectionLine[];
  onTrace(lines: SelectionLine[]): void;
}

function TraceForm({ datasource: { name, fields }, given, onTrace }: TraceFormProps): VNode {
  const keys = fields.filter(({ key }) => key);
  const proposed = keys.length > 0 ? keys : fields.filter(({ transfer }) => transfer).slice(0, 1);
  const [lines, setLines] = useState(given.length > 0 ? given : proposed.map((field) => blankLine(field.name)));
  const selection = selectionOf(lines);
  function submit(event: Event): void {
    event.preventDefault();
    onTrace(lines);
  }
  return (
    <form class="panel stack" onSubmit={submit}>
      <p>What happened to a record? Give its key, or any selection, to see each stored change and who got it.</p>
      <SelectionInput
        fields={fields.map((field) => ({ ...field, selectable: true }))}
        lines={lines}
        onChange={setLines}
      />
      {selection && <CurlLineFor call={(client) => client.datasources.trace(name, { selection })} />}
      <div>
        <button type="submit" class="primary" disabled={!selection}>
          Trace
        </button>
      </div>
    </form>
  );
}
