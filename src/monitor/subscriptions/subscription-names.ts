import type { Subscription } from "../../client/client.ts";
import type { Crumb } from "../parts/page.tsx";
import { may } from "../service/session.ts";

export function nameOf({ subscriber, process }: Pick<Subscription, "subscriber" | "process">): string {
  return process ? `${subscriber} · ${process}` : subscriber;
}

/** The way down through a queue, or else through a section that is open to a subscriber. */
export function trailThrough(datasource: string, otherwise: Crumb): Crumb[] {
  return may("admin")
    ? [
        ["Queues", ["queues"]],
        [datasource, ["queues", datasource]],
      ]
    : [otherwise];
}
