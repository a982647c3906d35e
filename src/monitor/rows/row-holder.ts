import type {
  Bounds,
  Change,
  OdpClient,
  Page,
  PageQuery,
  Queue,
  Request,
  Unit,
  UnitQuery,
} from "../../client/client.ts";

/** A queue or a request: something with units and rows to look at. None of these calls counts as fetching. */
export interface RowHolder {
  datasource: string;
  path: (string | number)[];
  /** Why it might have no rows. */
  whyEmpty: string;
  /** The positions of a queue's ends. A request has none, since it neither grows nor shrinks. */
  head?: number;
  tail?: number;
  /** Its rows stay as they are, so there is no need to ask again. */
  isFixed?: boolean;
  /** Each position holds a change that it shows. */
  hidesNothing: boolean;
  units(client: OdpClient, query: UnitQuery): Promise<Page<Unit>>;
  changes(client: OdpClient, query: PageQuery & Bounds): Promise<Page<Change>>;
  workbook(bounds: Bounds): { label: string; name: string; call(client: OdpClient): Promise<Response> };
}

export function queueRows({ name, subscriptions, from, to }: Queue): RowHolder {
  return {
    datasource: name,
    path: ["queues", name],
    whyEmpty:
      subscriptions === 0
        ? "The queue of a DataSource with a key records changes only while somebody subscribes."
        : "Nothing was posted since the first subscription or the last reorganization.",
    head: to,
    tail: from,
    hidesNothing: true,
    units: (client, query) => client.queues.units(name, query),
    changes: (client, query) => client.queues.changes(name, query),
    workbook: (bounds) => ({
      label: "Download xlsx",
      name: [name, bounds.from, bounds.to].filter((part) => part !== undefined).join("-"),
      call: (client) => client.queues.streamRows(name, { ...bounds, format: "xlsx" }),
    }),
  };
}

export function requestRows({ id, datasource, mode, status }: Request): RowHolder {
  return {
    datasource,
    path: ["requests", id],
    whyEmpty: "Reorganization has deleted them.",
    isFixed: status === "ready" || status === "confirmed",
    hidesNothing: mode !== "delta",
    units: (client, query) => client.requests.units(id, query),
    changes: (client, query) => client.requests.changes(id, query),
    workbook: ({ from }) => ({
      label: from === undefined ? "Download xlsx" : "Download the request as xlsx",
      name: `${datasource}-request-${id}`,
      call: (client) => client.requests.streamRows(id, { format: "xlsx", peek: true }),
    }),
  };
}
