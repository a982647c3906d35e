import { useEffect, useState } from "preact/hooks";
import { isTransient } from "../../client/client.ts";
import { type Call, connect, forward, type HttpCall, rehearse } from "./calls.ts";
import { Store } from "./store.ts";

const refreshMilliseconds = 2000;

export const paused = new Store(false);
const refreshes = new Store(0);
/** The calls behind what is on the screen, for their curl lines. */
export const shownCalls = new Set<HttpCall[]>();

export function refreshAll(): void {
  refreshes.value++;
}

export interface Live<Data> {
  data: Data | undefined;
  error: Error | undefined;
  /** The data is that of the inputs before. */
  outdated: boolean;
}

export interface LiveOptions<Data> {
  /** Says that it will not change, so that there is no need to ask again. */
  isFinal?: (data: Data) => boolean;
  /** Leaves its calls out of the view's curl lines. */
  unlisted?: boolean;
}

/** Loads data and keeps it fresh while the page is visible. What was loaded stays on the screen during an outage. */
export function useLive<Data>(load: Call<Data>, inputs: unknown, options: LiveOptions<Data> = {}): Live<Data> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<{ key?: string; data?: Data; error?: Error }>({});

  // `inputs` stands for all that `load` depends on.
  useEffect(() => {
    const calls: HttpCall[] = [];
    let round = new AbortController();
    let timer: number | undefined;

    async function ask(): Promise<void> {
      stop();
      round = new AbortController();
      const { signal } = round;
      const client = connect((call) => {
        if (!calls.some(({ address }) => address === call.address)) calls.push(call);
        return forward({ ...call, init: { ...call.init, signal } });
      });
      try {
        const data = await load(client);
        if (signal.aborted) return;
        setState({ key, data });
        if (options.isFinal?.(data)) return;
      } catch (error) {
        if (signal.aborted) return;
        setState((last) => ({
          key,
          error: error as Error,
          data: isTransient(error) && last.key === key ? last.data : undefined,
        }));
        // Asking again with a refused login would only lock the user out.
        if ([401, 403].includes((error as { status: number }).status)) return;
      }
      timer = window.setTimeout(askIfWatched, refreshMilliseconds);
    }
    function askIfWatched(): void {
      if (!paused.value && !document.hidden) void ask();
    }
    function stop(): void {
      round.abort();
      clearTimeout(timer);
    }

    if (!options.unlisted) shownCalls.add(calls);
    const unfollow = [refreshes.follow(ask), paused.follow(askIfWatched)];
    document.addEventListener("visibilitychange", askIfWatched);
    void ask();
    return () => {
      stop();
      shownCalls.delete(calls);
      for (const end of unfollow) end();
      document.removeEventListener("visibilitychange", askIfWatched);
    };
  }, [key]);

  return { data: state.data, error: state.key === key ? state.error : undefined, outdated: state.key !== key };
}

/** What a call would send, kept up with its inputs. */
export function useRehearsal(call: Call<unknown>): HttpCall | undefined {
  const [rehearsed, setRehearsed] = useState<HttpCall>();
  useEffect(() => void rehearse(call).then(setRehearsed), [call]);
  return rehearsed;
}
