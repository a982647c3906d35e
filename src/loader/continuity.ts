import { isProblem, type OdpClient, type Request } from "../client/client.ts";
import type { LoadedRequest, Overlap } from "./shipment.ts";
import type { LockedTarget } from "./target.ts";

/** No delta leads from what the target holds to what the source holds. The message says why. */
export class BrokenChain extends Error {}

/** How a delta request relates to a target's position. */
type Fit = { rewindTo: number; why: string } | { overlap: Overlap | undefined };

/**
 * The provider's record of a loaded request. That it still has one proves that its positions mean what they meant:
 * a new subscription, another provider and one restored from a backup all count them anew.
 */
export async function recordOf(client: OdpClient, loaded: LoadedRequest, signal?: AbortSignal): Promise<Request> {
  const record = await findRequest(client, loaded.id, signal);
  const same = record?.createdAt === loaded.createdAt && record.upperTsn === loaded.upperTsn && record.to === loaded.to;
  if (same) return record;
  throw new BrokenChain(
    `the provider at ${client.url} does not know its request ${loaded.id}, so the subscription was ended, or the provider was replaced or restored`,
  );
}

export async function fitOf(
  client: OdpClient,
  target: LockedTarget,
  last: LoadedRequest,
  request: Request,
  signal?: AbortSignal,
): Promise<Fit> {
  if (request.from < last.to) return overlapWith(await target.ledger(), request, last);
  const missed = await firstMissed(client, last, request, signal);
  if (missed === undefined) return { overlap: undefined };
  return { rewindTo: missed, why: `Request ${missed} was confirmed but is not in the target` };
}

/** A request may start beyond the target's position if only empty deltas lie between, and `previous` tells. */
async function firstMissed(
  client: OdpClient,
  last: LoadedRequest,
  request: Request,
  signal?: AbortSignal,
): Promise<number | undefined> {
  let missed: number | undefined;
  for (let { previous, from } = request; from > last.to && previous !== null && previous !== last.id; ) {
    const earlier = await findRequest(client, previous, signal);
    if (!earlier) throw new BrokenChain(`it lacks request ${previous}, which the provider no longer has`);
    if (earlier.to <= last.to) break;
    missed = earlier.id;
    ({ previous, from } = earlier);
  }
  return missed;
}

/** The same changes always give the same rows, so the request starts with the rows of those that it covers again. */
function overlapWith(ledger: LoadedRequest[], request: Request, last: LoadedRequest): Fit {
  const chain = ledger.filter(({ mode }) => mode !== "full");
  const covered = chain.filter(({ to }) => to > request.from);
  const oldest = covered.at(-1)!;
  if (oldest.from < request.from) {
    return { rewindTo: oldest.id, why: `The subscription was rewound into the middle of request ${oldest.id}` };
  }
  if (covered.length === chain.length && oldest.from !== request.from) {
    throw new BrokenChain("the subscription was rewound beyond the requests that it remembers");
  }
  return { overlap: { from: last.to, skipped: covered.reduce((sum, { rows }) => sum + rows, 0) } };
}

async function findRequest(client: OdpClient, id: number, signal?: AbortSignal): Promise<Request | undefined> {
  try {
    return await client.requests.get(id, { signal });
  } catch (error) {
    if (isProblem(error, "not-found")) return undefined;
    throw error;
  }
}
