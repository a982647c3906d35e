import type { Field } from "../client/client.ts";
import type { LoadedRequest, Shipment } from "./shipment.ts";
import type { FileFormat, Update } from "./transfer.ts";

/** What a target remembers of the transfer that fills it. */
export interface Binding {
  datasource: string;
  subscriber: string;
  process: string;
  update: Update;
  format?: FileFormat | undefined;
  /** As they were last loaded. */
  fields: Field[];
}

export interface LoadOptions {
  binding: Binding;
  /** Whether the rows, the ledger and the error stack give way. */
  replace: boolean;
  maxErrors: number;
}

/** A target, while no other loader can reach it. */
export interface LockedTarget {
  readonly binding: Binding | undefined;
  /** The init or delta that was loaded last. Its `to` is the target's position in the queue. */
  readonly last: LoadedRequest | undefined;
  /** Whether a row that is loaded twice stands there once. */
  readonly upserts: boolean;
  /** Tells this target from all others. */
  identity(): Promise<string>;
  /** Newest first. */
  ledger(): Promise<LoadedRequest[]>;
  hasRows(): Promise<boolean>;
  load(shipment: Shipment, options: LoadOptions): Promise<LoadedRequest>;
  /** Removes the last deltas, given newest first. */
  takeBack(shipments: Shipment[]): Promise<void>;
  empty(): Promise<void>;
}

export interface Target<Locked extends LockedTarget = LockedTarget> {
  /** For messages. It holds no password. */
  readonly name: string;
  /**
   * Waits for any other loader, then runs work that makes at most one change, whole or not at all.
   * The lock dies with its process, so a restart waits for nothing.
   */
  locked<Result>(work: (target: Locked) => Promise<Result>, signal?: AbortSignal): Promise<Result>;
  close(): Promise<void>;
}
