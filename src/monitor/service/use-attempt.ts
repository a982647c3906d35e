import { useState } from "preact/hooks";
import { type Call, connect } from "./calls.ts";

export interface Outcome<Answer> {
  answer?: Answer;
  error?: Error;
}

export interface Attempt<Answer> extends Outcome<Answer> {
  busy: boolean;
  /** Never rejects. It settles even if the component has gone by then. */
  start(call: Call<Answer>): Promise<Outcome<Answer>>;
  reset(): void;
}

/** A call that the user starts, and how it went. */
export function useAttempt<Answer>(): Attempt<Answer> {
  const [state, setState] = useState<Outcome<Answer> & { busy: boolean }>({ busy: false });
  return {
    ...state,
    reset: () => setState({ busy: false }),
    async start(call) {
      setState({ busy: true });
      const outcome = await call(connect()).then(
        (answer) => ({ answer }),
        (error: Error) => ({ error }),
      );
      setState({ busy: false, ...outcome });
      return outcome;
    },
  };
}
