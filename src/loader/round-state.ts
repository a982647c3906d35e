import type { Opened, Round } from "./delta-round.ts";

/** Where a run stands. A round goes through "loading" and "confirming", and through "staging" if it has a large init. */
export type RoundState =
  /** Asks which transfers there are. */
  | { name: "listing" }
  /** No transfer may be tried now, so a follower sleeps until one may. */
  | { name: "waiting" }
  /** Lets changes pile up in the queues, so that they make one round. */
  | { name: "gathering" }
  /** Waits at the provider for a change, outside the target's lock. */
  | { name: "polling" }
  /** Under the target's lock, opens the next requests and commits them. */
  | ({ name: "loading" } & Opened)
  /** Copies inits into the target piece by piece, where no reader sees them. */
  | { name: "staging"; stage: NonNullable<Round["stage"]> }
  | { name: "confirming"; round: Round }
  /** After an error that concerns no single transfer. */
  | { name: "pausing"; milliseconds: number }
  | { name: "done" };

export interface Situation {
  follows: boolean;
  isListOutdated: boolean;
  /** Some transfer may be tried now. */
  hasWork: boolean;
  /** The target has all that was there when the last round began, and no transfer has yet to join. */
  isUpToDate: boolean;
  /** The last round that loaded rows is too recent for another. */
  gathers: boolean;
}

/** What comes between two rounds. */
export function nextState({ follows, isListOutdated, hasWork, isUpToDate, gathers }: Situation): RoundState {
  if (isListOutdated) return { name: "listing" };
  if (!hasWork) return { name: follows ? "waiting" : "done" };
  if (!isUpToDate) return { name: "loading" };
  if (!follows) return { name: "done" };
  return { name: gathers ? "gathering" : "polling" };
}
