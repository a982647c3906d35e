import type { VNode } from "preact";
import { withoutRoute } from "../../client/errors.ts";
import { Moment, Status } from "./marks.tsx";
import type { Column } from "./table.tsx";
import { Table } from "./table.tsx";

interface Entry {
  at: string;
  level: string;
  message: string;
}

export const logColumns: Column<Entry>[] = [
  { heading: "Time", cell: ({ at }) => <Moment time={at} /> },
  { heading: "Level", optional: true, cell: ({ level }) => <Status status={level} /> },
  { heading: "Message", wraps: true, cell: ({ message }) => withoutRoute(message) },
];

export function Log({ entries }: { entries: Entry[] }): VNode {
  return <Table columns={logColumns} rows={entries} />;
}
