import { useState } from "preact/hooks";
import { type Call, connect } from "./calls.ts";

interface Attempt<Answer> {
  busy: boolean;
  answer?: Answer;
  error?: Error;
  start(call: Call<Answer>, onDone?: (answer: Answer) => void): Promise<void>;
}

/** A call that the user starts, and how it went. */
export function useAttempt<Answer>(): Attempt<Answer> {
  const [state, setState] = useState<Omit<Attempt<Answer>, "start">>({ busy: false });
  return {
    ...state,
    async start(call, onDone) {
      setState({ busy: true });
      try {
        const answer = await call(connect());
        setState({ busy: false, answer });
        onDone?.(answer);
      } catch (error) {
        setState({ busy: false, error: error as Error });
      }
    },
  };
}
