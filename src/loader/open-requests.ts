import { isProblem, type OdpClient, ProblemError, type Request } from "../client/client.ts";
import { isOutage, TransferFailures } from "./failures.ts";
import type { Subscriber } from "./subscriber.ts";
import { defaultPackageSize, type RunOptions } from "./transfer.ts";

export type CompositeRequest = Pick<Request, "id" | "status"> & { requests: Request[] };

export async function openRequests(
  { requests }: OdpClient,
  [subscriber]: Subscriber[],
  { signal, onProgress }: RunOptions,
  wait?: number,
): Promise<CompositeRequest> {
  const { subscription, transfer } = subscriber!;
  const { packageSize = defaultPackageSize } = transfer;
  try {
    const opened = await requests.open(subscription!.id, { packageSize, wait }, { signal });
    const request = await requests.settle(opened, { signal, onProgress: (running) => onProgress?.(running, 0) });
    return { ...request, requests: [request] };
  } catch (error) {
    if (!(error instanceof ProblemError) || isOutage(error) || isProblem(error, "unauthorized")) throw error;
    const failures = new TransferFailures({ atSource: true });
    failures.byDataSource.set(transfer.datasource, error);
    throw failures;
  }
}
