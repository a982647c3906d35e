import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import {
  type DataSource,
  type Field,
  type OdpClient,
  type Preview,
  type Row,
  rowBatches,
} from "../../client/client.ts";
import { count, counted } from "../../model/amounts.ts";
import { CurlLineFor } from "../parts/command.tsx";
import { Facts, plainFacts } from "../parts/facts.tsx";
import { NumberInput } from "../parts/inputs.tsx";
import { Log } from "../parts/log.tsx";
import { Faint } from "../parts/marks.tsx";
import { Section } from "../parts/page.tsx";
import { Empty, Failure, Notice, RowErrors } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { Download } from "../rows/download.tsx";
import { RowTable } from "../rows/values.tsx";
import type { Call } from "../service/calls.ts";
import { useAttempt } from "../service/use-attempt.ts";
import { type Range, SelectionInput, selectionOf } from "./selection-input.tsx";

const shownRows = 100;

interface TrialProps<Answer> {
  label: string;
  call: Call<Answer>;
  show(answer: Answer): VNode;
  tools?: VNode;
  children: ComponentChildren;
}

/** A call that changes nothing but makes the source work, so it runs only when asked. */
function Trial<Answer>({ label, call, show, tools, children }: TrialProps<Answer>): VNode {
  const { busy, answer, error, start } = useAttempt<Answer>();
  function submit(event: Event): void {
    event.preventDefault();
    void start(call);
  }
  return (
    <>
      <form class="panel stack" onSubmit={submit}>
        {children}
        <CurlLineFor call={call} />
        <div class="controls">
          <button type="submit" class="primary" disabled={busy}>
            {busy ? "Reading…" : label}
          </button>
          {tools}
        </div>
      </form>
      {error && <Failure error={error} />}
      {answer !== undefined && show(answer)}
    </>
  );
}

export function FirstRows({ datasource: { name, fields } }: { datasource: DataSource }): VNode {
  async function read(client: OdpClient): Promise<Row[]> {
    const rows: Row[] = [];
    for await (const batch of rowBatches(await client.datasources.streamRows(name, { format: "ndjson" }))) {
      if (rows.push(...batch.slice(0, shownRows)) >= shownRows) break;
    }
    return rows;
  }
  return (
    <Trial
      label="Show the first rows"
      call={read}
      show={(rows) => <Rows rows={rows} fields={fields} />}
      tools={
        <Download
          label="Download all as xlsx"
          name={name}
          call={(client) => client.datasources.streamRows(name, { format: "xlsx" })}
        />
      }
    >
      <p>The current rows, as they were posted. Reading them does not touch the queue.</p>
    </Trial>
  );
}

export function ExtractorCheck({ datasource: { name, fields } }: { datasource: DataSource }): VNode {
  const [size, setSize] = useState({ packageSize: 100, calls: 10 });
  const [ranges, setRanges] = useState<Range[]>([]);
  return (
    <Trial
      label="Run the check"
      call={(client) => client.extractors.preview(name, { ...size, selection: selectionOf(ranges) })}
      show={(preview) => <Report preview={preview} fields={fields} />}
    >
      <p>The extractor check reads from the source as a request would, and stores nothing.</p>
      <div class="controls form">
        <NumberInput
          label="Rows per call"
          value={size.packageSize}
          onChange={(packageSize) => setSize({ ...size, packageSize })}
        />
        <NumberInput label="Calls" value={size.calls} onChange={(calls) => setSize({ ...size, calls })} />
      </div>
      <SelectionInput fields={fields} ranges={ranges} onChange={setRanges} />
    </Trial>
  );
}

function Report({ preview, fields }: { preview: Preview; fields: Field[] }): VNode {
  const { rows, calls, complete, milliseconds, log, errors, ...found } = preview;
  const time = (taken: number): string => `${count(Math.round(taken))} ms`;
  return (
    <>
      {errors.length > 0 && <Notice tone="bad" title={`${counted(errors.length, "error")} would fail an extraction`} />}
      <RowErrors errors={errors} />
      <Facts
        as="figures"
        facts={{
          Rows: count(rows.length),
          Calls: count(calls.length),
          Time: time(milliseconds),
          "Read to the end": complete ? "yes" : "no",
        }}
      />
      {Object.keys(found).length > 0 && <Facts as="details" facts={plainFacts(found)} />}
      <Rows rows={rows} fields={fields} />
      <div class="halves">
        <Section title="Calls">
          <Table
            rows={calls}
            columns={[
              { heading: "Call", cell: (call) => calls.indexOf(call) + 1 },
              { heading: "Rows", numeric: true, cell: (call) => count(call.rows) },
              { heading: "Time", numeric: true, cell: (call) => time(call.milliseconds) },
            ]}
          />
        </Section>
        {log.length > 0 && (
          <Section title="Log">
            <Log entries={log} />
          </Section>
        )}
      </div>
    </>
  );
}

function Rows({ rows, fields }: { rows: Row[]; fields: Field[] }): VNode {
  if (rows.length === 0) return <Empty title="No rows">The source is empty, or nothing fits the selection.</Empty>;
  return (
    <Section title="Rows" tools={rows.length >= shownRows && <Faint>The first {shownRows}</Faint>}>
      <RowTable rows={rows.slice(0, shownRows)} fields={fields} />
    </Section>
  );
}
