import type { VNode } from "preact";
import type { FlagSettings, Request } from "../../client/client.ts";
import { Flags, Status } from "../parts/marks.tsx";
import { age } from "../parts/spelling.ts";
import { useLive } from "../service/use-live.ts";

export function useFlagSettings(): FlagSettings | undefined {
  return useLive((client) => client.monitoring.flagSettings(), [], { isFinal: () => true, unlisted: true }).data;
}

/** A full request moves no pointer, so nobody needs to confirm it. */
export function isUnconfirmed({ status, mode, createdAt }: Request, settings: FlagSettings | undefined): boolean {
  if (!settings || status !== "ready" || mode === "full") return false;
  return age(createdAt) >= settings.unconfirmedAfterMinutes * 60_000;
}

export function RequestStatus({ request, settings }: { request: Request; settings: FlagSettings | undefined }): VNode {
  return isUnconfirmed(request, settings) ? <Flags flags={["unconfirmed"]} /> : <Status status={request.status} />;
}
