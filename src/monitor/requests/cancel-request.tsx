import type { VNode } from "preact";
import type { Request } from "../../client/client.ts";
import { Action } from "../parts/action.tsx";

export function CancelRequest({ request: { id, mode, composite } }: { request: Request }): VNode {
  const subject = composite === null ? `request ${id}` : `composite request ${composite}`;
  return (
    <Action<unknown>
      label="Cancel request"
      title={`Cancel ${subject}?`}
      confirm="Cancel request"
      danger
      call={(client) => (composite === null ? client.requests.cancel(id) : client.compositeRequests.cancel(composite))}
      done={() => `Cancelled ${subject}.`}
    >
      <p>
        {composite !== null && `Request ${id} is one of its members, which are all cancelled together. `}
        Its consumer can no longer fetch or confirm it.{" "}
        {mode === "full"
          ? "No pointer is affected."
          : "The pointer stays, so the next request covers the same changes."}
      </p>
    </Action>
  );
}
