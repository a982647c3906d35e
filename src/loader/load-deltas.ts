import { setTimeout as sleep } from "node:timers/promises";
import { type CompositeRequest, ConnectionError, isProblem, type OdpClient, ProblemError } from "../client/client.ts";
import type { OdpError } from "../core/model/errors.ts";
import { deltaRound, type Opened, type Round } from "./delta-round.ts";
import { blameFor, mayPass, TransferFailures } from "./error-policy.ts";
import { pollRequests } from "./open-requests.ts";
import { nextState, type RoundState } from "./round-state.ts";
import type { Subscriber } from "./subscriber.ts";
import { Subscribers } from "./subscribers.ts";
import type { Loaded, Target } from "./target.ts";
import type { RunOptions, TransferList } from "./transfer.ts";

export interface DeltaOptions extends RunOptions {
  /** With `follow`, the seconds that one long poll waits for a change. */
  wait?: number | undefined;
  /** With `follow`, the least time between two rounds that load rows, unless `gatherRows` changes wait. */
  gatherSeconds?: number | undefined;
  gatherRows?: number | undefined;
}

const defaults = { waitSeconds: 15, gatherRows: 100_000 };
const milliseconds = { listing: 5000, gathering: 1000, firstPause: 50, longestPause: 15_000 };
/** A migration of many tables changes their definitions one after another. */
const mostRepeats = { usual: 4, afterRedefinition: 20 };

/** Loads the inits and the deltas up to now, and yields each request once the target has committed it. */
export async function* loadDeltas(
  client: OdpClient,
  list: TransferList,
  target: Target,
  options: DeltaOptions = {},
): AsyncGenerator<Loaded, void> {
  const run = new DeltaRun(client, list, target, options);
  for (let state: RoundState = { name: "listing" }; state.name !== "done"; ) {
    if (state.name === "confirming") yield* state.round.loaded;
    const current: RoundState = state;
    state = await run.step(current).catch((error) => run.recover(current, error));
  }
  run.finish();
}

class DeltaRun {
  readonly #client: OdpClient;
  readonly #list: TransferList;
  readonly #target: Target;
  readonly #options: DeltaOptions;
  readonly #subscribers: Subscribers;
  /** Those of the round that is under way. */
  #active: Subscriber[] = [];
  #startedAt = 0;
  #listedAt = -Infinity;
  /** The provider is to look at the source's tables, before the first round and after a source has failed. */
  #listsAfresh = true;
  #isUpToDate = false;
  #gathersUntil = 0;
  /** Until both sides have answered, an outage ends even a follower. Otherwise a wrong address would be tried for ever. */
  #hasAnswers = false;
  /** How many errors have come in a row. */
  #errors = 0;

  constructor(client: OdpClient, list: TransferList, target: Target, options: DeltaOptions) {
    [this.#client, this.#list, this.#target, this.#options] = [client, list, target, options];
    this.#subscribers = new Subscribers(client, options);
  }

  /** Does the work of a state, and gives the one that follows. */
  async step(state: Exclude<RoundState, { name: "done" }>): Promise<RoundState> {
    switch (state.name) {
      case "listing":
        this.#subscribers.update(await this.#list(this.#listsAfresh));
        [this.#listedAt, this.#listsAfresh] = [performance.now(), false];
        break;
      case "waiting":
        await this.#sleep(Math.min(this.#subscribers.untilRetry(), milliseconds.listing));
        break;
      case "gathering":
        await this.#gather();
        break;
      case "polling":
        return { name: "loading", polled: await this.#poll() };
      case "loading":
        return this.#load(state);
      case "staging":
        await state.stage(this.#options.signal);
        return { name: "loading" };
      case "confirming":
        if (!state.round.isComplete) return { name: "loading", unfinished: state.round.composite };
        await this.#confirm(state.round);
        break;
      case "pausing":
        await this.#sleep(state.milliseconds);
    }
    return this.#next();
  }

  /** Gives the state that follows an error, or throws it if the run cannot go on. */
  async recover(state: RoundState, error: unknown): Promise<RoundState> {
    const { follow = false, signal, onNotice } = this.#options;
    signal?.throwIfAborted();
    [this.#isUpToDate, this.#listedAt] = [false, -Infinity];
    const wasPolled = state.name === "loading" && state.polled !== undefined;
    if (error instanceof TransferFailures && !wasPolled) {
      this.#listsAfresh ||= error.atSource;
      await this.#subscribers.fail(error, performance.now() - this.#startedAt);
      return this.#next();
    }
    this.#subscribers.rejoin();
    const blame = blameFor(error);
    const pause = Math.min(milliseconds.firstPause * 2 ** this.#errors++, milliseconds.longestPause);
    const repeats =
      (error as OdpError).code === "definition-changed" ? mostRepeats.afterRedefinition : mostRepeats.usual;
    // A polled round cannot tell which transfer failed, so an ordinary round follows to find that out.
    if ((blame === "again" && this.#errors <= repeats) || (wasPolled && blame !== "outage"))
      return { name: "pausing", milliseconds: pause };
    // The provider knows of its own failures.
    if (!(error instanceof ProblemError || error instanceof ConnectionError))
      await this.#subscribers.reportOfAll(error as Error);
    const isAddressKnown = this.#hasAnswers || isProblem(error, "source-unavailable");
    if (!follow || !mayPass(error) || (blame === "outage" && !isAddressKnown)) throw error;
    onNotice?.(`${(error as Error).message} Trying again.`);
    return { name: "pausing", milliseconds: pause };
  }

  /** Throws if a transfer was not loaded. */
  finish(): void {
    this.#subscribers.throwIfFailed();
  }

  #next(): RoundState {
    const now = performance.now();
    this.#active = this.#subscribers.active();
    return nextState({
      follows: this.#options.follow ?? false,
      isListOutdated: this.#listedAt < now - milliseconds.listing,
      hasWork: this.#active.length > 0,
      isUpToDate: this.#isUpToDate && this.#active.every(({ subscription }) => subscription),
      gathers: now < this.#gathersUntil,
    });
  }

  async #gather(): Promise<void> {
    await this.#sleep(Math.min(this.#gathersUntil - performance.now(), milliseconds.gathering));
    if ((await this.#subscribers.pendingRows()) >= (this.#options.gatherRows ?? defaults.gatherRows))
      this.#gathersUntil = 0;
  }

  async #poll(): Promise<CompositeRequest | undefined> {
    const seconds = Math.min(this.#options.wait ?? defaults.waitSeconds, this.#subscribers.untilRetry() / 1000);
    this.#startedAt = performance.now();
    const composite = await pollRequests(this.#client, this.#active, Math.max(seconds, 0.1), this.#options);
    // A provider that is shutting down answers a long poll at once.
    if (composite?.status === "confirmed")
      await this.#sleep(this.#startedAt + Math.min(seconds, 1) * 1000 - performance.now());
    return composite;
  }

  async #load(opened: Opened): Promise<RoundState> {
    this.#startedAt = performance.now();
    const round = await this.#target.locked(
      this.#active.map(({ transfer }) => transfer),
      (locked) => {
        this.#hasAnswers = true;
        return deltaRound(this.#client, this.#active, locked, opened, this.#options);
      },
      this.#options.signal,
    );
    if (round.stage) return { name: "staging", stage: round.stage };
    const loaded = new Set(round.loaded.map(({ datasource }) => datasource));
    for (const subscriber of this.#active) subscriber.noteCommit(loaded);
    return { name: "confirming", round };
  }

  async #confirm({ composite, loaded, stale }: Round): Promise<void> {
    const { follow, gatherSeconds = 0, signal } = this.#options;
    if (composite.status === "ready") await this.#client.compositeRequests.confirm(composite.id, { signal });
    await this.#subscribers.succeed(this.#active);
    [this.#errors, this.#isUpToDate] = [0, !stale];
    // Its init was not in this round, or somebody else has taken it.
    for (const subscriber of this.#active) if (subscriber.awaitsInit) subscriber.subscription = undefined;
    if (loaded.length > 0) this.#gathersUntil = performance.now() + gatherSeconds * 1000;
    // Reading a source may have changed its definition, so a single run lists the transfers once more before it ends.
    if (!follow) this.#listedAt = -Infinity;
  }

  async #sleep(time: number): Promise<void> {
    if (time > 0) await sleep(time, undefined, { signal: this.#options.signal });
  }
}
