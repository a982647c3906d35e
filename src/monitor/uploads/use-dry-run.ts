import { useEffect, useState } from "preact/hooks";
import type { CallOptions, OdpClient } from "../../client/client.ts";
import { connect } from "../service/calls.ts";
import type { Live } from "../service/use-live.ts";
import { sending } from "./chosen-file.tsx";

/** Each run sends the whole file, so it waits for a pause in the typing. */
const pauseMilliseconds = 300;

/** Runs once for each state of its inputs, however long the file takes. Without a file it does nothing. */
export function useDryRun<Answer>(
  file: File | undefined,
  inputs: unknown,
  run: (client: OdpClient, file: File, options: CallOptions) => Promise<Answer>,
): Live<Answer> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<{ file?: File; key?: string; data?: Answer; error?: Error }>({});
  useEffect(() => {
    if (!file) return;
    const round = new AbortController();
    const ask = async (): Promise<void> => {
      const outcome = await sending(file, run(connect(), file, { signal: round.signal })).then(
        (data) => ({ data }),
        (error: Error) => ({ error }),
      );
      if (!round.signal.aborted) setState({ file, key, ...outcome });
    };
    const timer = setTimeout(ask, state.file === file ? pauseMilliseconds : 0);
    return () => {
      clearTimeout(timer);
      round.abort();
    };
  }, [file, key]);
  const { data, error } = state.file === file ? state : {};
  return { data, error, outdated: state.file !== file || state.key !== key };
}
