import type { ErrorCode, Page, Problem } from "../../rest/contract/common.ts";
import type { Change } from "../../rest/contract/monitoring.ts";
import type { Unit } from "../../rest/contract/queues.ts";
import type {
  Confirmed,
  FullRequest,
  ListedRequest,
  NextRequest,
  Renewal,
  Request,
  RequestSort,
} from "../../rest/contract/requests.ts";
import type { DeliveredRow } from "../../rest/contract/rows.ts";
import { isProblem, ProblemError } from "../errors.ts";
import type { Bounds, PageQuery, SearchQuery, UnitQuery } from "../pages.ts";
import { objectReader, type PackageReader, type RowFormat } from "../read-rows.ts";
import type { CallOptions } from "../transport.ts";
import { longestWait, Topic } from "./topic.ts";

export interface RequestQuery extends PageQuery, SearchQuery, Partial<Pick<Request, "datasource" | "status" | "mode">> {
  subscription?: number | undefined;
  sort?: RequestSort | undefined;
}

export interface FetchOptions extends CallOptions {
  /** Looks without counting as fetched. */
  peek?: boolean | undefined;
}

export interface StreamOptions extends FetchOptions {
  format?: RowFormat | undefined;
}

export interface SettleOptions extends CallOptions {
  /** Told about once a second how a running request is doing. */
  onProgress?: ((request: Request) => void) | undefined;
}

export class RequestCalls extends Topic {
  /** The unconfirmed request, or else the next: first the init, then deltas. It may still be running; see `settle`. */
  open(subscription: number, wanted: NextRequest = {}, options?: CallOptions): Promise<Request> {
    const json = { ...wanted, wait: wanted.wait && Math.min(wanted.wait, longestWait) };
    return this.call(
      "POST /v1/subscriptions/:id/requests",
      { id: subscription },
      { ...options, json, repeatable: true },
    );
  }

  /** A full or repair request, which moves no pointer. It may still be running; see `settle`. */
  openFull(datasource: string, wanted: FullRequest = {}, options?: CallOptions): Promise<Request> {
    return this.call(
      "POST /v1/datasources/:name/requests",
      { name: datasource },
      { ...options, json: wanted, repeatable: true },
    );
  }

  /** Waits while a request is running, and throws if it failed. */
  async settle(opened: Request, { onProgress, ...options }: SettleOptions = {}): Promise<Request> {
    let request = opened;
    while (request.status === "running") {
      onProgress?.(request);
      request = await this.get(request.id, { ...options, wait: onProgress ? 1 : 30 });
    }
    if (request.status === "failed") throw failureOf(request);
    return request;
  }

  /** Newest first by default. */
  list(query: RequestQuery = {}, options?: CallOptions): Promise<Page<ListedRequest>> {
    return this.call("GET /v1/requests", {}, { ...options, query });
  }

  /** `wait` is the seconds to wait while it is running. */
  get(id: number, { wait, ...options }: CallOptions & { wait?: number } = {}): Promise<Request> {
    const query = { wait: wait && Math.min(wait, longestWait) };
    return this.call("GET /v1/requests/:id", { id }, { ...options, query });
  }

  /** Its changes with their before and after images. Looking does not count as fetching. */
  changes(id: number, query: PageQuery & Bounds = {}, options?: CallOptions): Promise<Page<Change>> {
    return this.call("GET /v1/requests/:id/changes", { id }, { ...options, query });
  }

  units(id: number, query: UnitQuery = {}, options?: CallOptions): Promise<Page<Unit>> {
    return this.call("GET /v1/requests/:id/units", { id }, { ...options, query });
  }

  /** The rows of one package. Packages count from 1. */
  package(id: number, number: number, options?: FetchOptions): Promise<DeliveredRow[]> {
    return this.readPackage(id, number, objectReader(), options);
  }

  /** One package through a reader of your own, which starts anew if the response is cut. */
  readPackage<Rows>(
    id: number,
    number: number,
    { format, read }: PackageReader<Rows>,
    { peek, ...options }: FetchOptions = {},
  ): Promise<Rows> {
    const call = { ...options, query: { format, peek } };
    return this.exchange("GET /v1/requests/:id/packages/:n", { id, n: number }, call, read);
  }

  /** One package as a response to stream from. If it is cut, reading its body throws. */
  streamPackage(id: number, number: number, { format, peek, ...options }: StreamOptions = {}): Promise<Response> {
    const call = { ...options, query: { format, peek } };
    return this.send("GET /v1/requests/:id/packages/:n", { id, n: number }, call);
  }

  /** All packages as one response to stream from. */
  streamRows(id: number, { format, peek, ...options }: StreamOptions = {}): Promise<Response> {
    return this.send("GET /v1/requests/:id/rows", { id }, { ...options, query: { format, peek } });
  }

  /** Moves the pointer. Call it only once the rows are safe with you. */
  async confirm(id: number, options?: CallOptions): Promise<Confirmed> {
    try {
      return await this.call("POST /v1/requests/:id/confirm", { id }, { ...options, repeatable: true });
    } catch (error) {
      // An earlier attempt did arrive, and the request has expired since.
      if (!isProblem(error, "wrong-status") || !error.problem.confirmedAt) throw error;
      return { ...(await this.get(id, options)), alreadyConfirmed: true };
    }
  }

  /** Leaves the pointer, so the next request covers the same changes. */
  cancel(id: number, options?: CallOptions): Promise<Request> {
    return this.call("POST /v1/requests/:id/cancel", { id }, { ...options, repeatable: true });
  }

  /** Prolongs a lease, or gives it up with `leaseSeconds: 0`. Unlike `open`, it never opens another request. */
  renew(id: number, renewal: Renewal, options?: CallOptions): Promise<Request> {
    return this.call("POST /v1/requests/:id/renew", { id }, { ...options, json: renewal, repeatable: true });
  }
}

function failureOf({ id, error }: Request): ProblemError {
  return new ProblemError({
    type: `urn:odp:problem:${error!.code}`,
    title: "The request failed",
    status: 502,
    code: error!.code as ErrorCode,
    detail: `Request ${id} failed: ${error!.detail}`,
    errors: error!.errors as Problem["errors"],
    request: id,
  });
}
