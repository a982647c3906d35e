import type { VNode } from "preact";
import type { SubscriptionStatus } from "../../client/client.ts";
import { count, counted } from "../../model/amounts.ts";
import { Faint } from "../parts/marks.tsx";

/** What the count of pending rows would otherwise hide. Nothing, if it tells the whole story. */
function noteOn(subscription: SubscriptionStatus): string | undefined {
  const { status, pendingRows, lostRows, pointer, readUpTo, selection, fields } = subscription;
  if (status === "expired") return `lost ${counted(lostRows, "row")}`;
  if (status === "new" && readUpTo === null) return "init not loaded";
  if (pendingRows === 0) return undefined;
  if (readUpTo !== null && readUpTo - pointer >= pendingRows) return "all read";
  if (selection !== null) return "before its selection";
  if (fields !== null) return "before its field list";
}

export function PendingRows({ subscription }: { subscription: SubscriptionStatus }): VNode {
  const [{ pendingRows }, note] = [subscription, noteOn(subscription)];
  return (
    <>
      <span class={pendingRows > 0 ? "strong" : "faint"}>{count(pendingRows)}</span>
      {note && <small>{note}</small>}
    </>
  );
}

/** The same on one line. */
export function Progress({ subscription }: { subscription: SubscriptionStatus }): VNode {
  const [{ pendingRows }, note] = [subscription, noteOn(subscription)];
  if (pendingRows === 0) return <Faint>{note ?? "up to date"}</Faint>;
  return (
    <span>
      {count(pendingRows)} pending{note && <Faint>, {note}</Faint>}
    </span>
  );
}
