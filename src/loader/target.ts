import type { Field } from "../core/types/field.ts";
import type { LoadedRequest, RequestRows } from "./request-rows.ts";
import type { FileFormat, Transfer, Update } from "./transfer.ts";

/** What a target remembers of the transfer that fills one of its tables. */
export interface Binding {
  datasource: string;
  subscriber: string;
  process: string;
  update: Update;
  format?: FileFormat | undefined;
  /** Whether the key is only an id that the provider gave, which a table does not keep. */
  rowIds?: boolean | undefined;
  /** The fields as they were last loaded. */
  fields: Field[];
}

/** Where the rows of one DataSource go, while no other loader can reach it: a Postgres table, or files in a folder. */
export interface Destination {
  /** For messages. */
  readonly name: string;
  readonly binding: Binding | undefined;
  /** The init or delta that was loaded last. Its `to` is the destination's position in the queue. */
  readonly last: LoadedRequest | undefined;
  /** Whether loading a row with the same key again overwrites it, rather than adding a second one. */
  readonly upserts: boolean;
  /** A text that identifies this destination across machines and databases. */
  identity(): Promise<string>;
  /** Newest first. */
  ledger(): AsyncIterable<LoadedRequest>;
  hasRows(): Promise<boolean>;
  /** How many changes wait in the error stack. */
  waitingChanges(): Promise<number>;
  /** Removes the last deltas, given newest first. */
  takeBack(deltas: RequestRows[]): Promise<void>;
  empty(): Promise<void>;
  /** Removes the rows of an init that was broken off. */
  discardStage(): Promise<void>;
}

export interface Load<Kind extends Destination = Destination> {
  destination: Kind;
  rows: RequestRows;
  binding: Omit<Binding, "fields">;
  /** Whether earlier rows are deleted: all of them, or under a full request those that its selection covers. */
  replace: boolean;
  transfer: Transfer;
}

/** Adapts a destination to a definition that may have changed, even if it gets no rows. */
export interface Reshaping<Kind extends Destination = Destination> extends Pick<RequestRows, "source" | "fields"> {
  destination: Kind;
  transfer: Transfer;
}

/** How far a target has come with some loads. */
export interface Booked {
  loaded: Loaded[];
  /** If not, the other loads are to be given again after the commit. */
  isComplete: boolean;
  /** What must be done first, outside the lock. Nothing was loaded then. */
  stage?: ((signal: AbortSignal | undefined) => Promise<void>) | undefined;
}

export interface LockedTarget<Kind extends Destination = Destination> {
  /** Returns the same object each time for a transfer. */
  destination(transfer: Transfer): Promise<Kind>;
  /** Runs work whose failure leaves the target usable for other work. */
  isolated<Result>(work: () => Promise<Result>): Promise<Result>;
  /** It throws `TransferFailures` if some cannot be loaded. Full requests are always complete. */
  load(loads: Load<Kind>[], reshapings: Reshaping<Kind>[]): Promise<Booked>;
}

/** A Postgres database or a folder. */
export interface Target<Kind extends Destination = Destination> {
  /**
   * Waits until no other loader works on these transfers, then runs `work`, which may make one atomic change. The lock
   * ends with its process, so a loader that restarts after a crash need not wait.
   */
  locked<Result>(
    transfers: Transfer[],
    work: (target: LockedTarget<Kind>) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result>;
  close(): Promise<void>;
}

/** What a run reports about each request once the target has committed it. */
export interface Loaded extends LoadedRequest {
  datasource: string;
  into: string;
  /** Why the provider gave a new init. */
  reason?: string;
}

export function loadedInto({ binding, destination, rows }: Load, entry: LoadedRequest): Loaded {
  const reason = rows.request.details.reason as string | undefined;
  return { ...entry, datasource: binding.datasource, into: destination.name, ...(reason && { reason }) };
}
