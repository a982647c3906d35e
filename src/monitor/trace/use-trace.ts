import { useEffect, useRef, useState } from "preact/hooks";
import type { Selection, Trace } from "../../client/client.ts";
import { connect } from "../service/calls.ts";

/** It stops to ask after this many changes. */
const batch = 100;

interface Search {
  /** All pages so far, as one. */
  trace?: Trace | undefined;
  searching: boolean;
  error?: Error;
}

/** Searches from the oldest change on. Each call covers a stretch of the queue, which may hold nothing that matches. */
export function useTrace(name: string, selection: Selection): Search & { resume(): void; stop(): void } {
  const [search, setSearch] = useState<Search>({ searching: true });
  const round = useRef(new AbortController());

  async function searchAfter(before: Trace | undefined): Promise<void> {
    round.current = new AbortController();
    const { signal } = round.current;
    const enough = (before?.items.length ?? 0) + batch;
    let trace = before;
    try {
      do {
        setSearch({ trace, searching: true });
        const wanted = { selection, cursor: trace?.next ?? undefined, limit: enough - (trace?.items.length ?? 0) };
        const page = await connect().datasources.trace(name, wanted, { signal });
        trace = trace
          ? { ...trace, next: page.next, progress: page.progress, items: [...trace.items, ...page.items] }
          : page;
      } while (trace.next !== null && trace.items.length < enough);
      setSearch({ trace, searching: false });
    } catch (error) {
      setSearch({ trace, searching: false, ...(!signal.aborted && { error: error as Error }) });
    }
  }
  const stop = (): void => round.current.abort();
  useEffect(() => {
    void searchAfter(undefined);
    return stop;
  }, []);
  return { ...search, stop, resume: () => void searchAfter(search.trace) };
}
