import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Failure } from "../parts/states.tsx";
import type { Call } from "../service/calls.ts";
import { useAttempt } from "../service/use-attempt.ts";
import { shownCalls, useRehearsal } from "../service/use-live.ts";

/** The file is saved only once it is whole, so a cut response never passes for one. */
export function Download({ label, name, call }: { label: string; name: string; call: Call<Response> }): VNode {
  const { busy, error, start } = useAttempt<Blob>();
  const rehearsed = useRehearsal(call);
  useEffect(() => {
    const calls = rehearsed ? [rehearsed] : [];
    shownCalls.add(calls);
    return () => void shownCalls.delete(calls);
  }, [rehearsed]);

  function save(file: Blob): void {
    const link = Object.assign(document.createElement("a"), {
      href: URL.createObjectURL(file),
      download: `${name}.xlsx`,
    });
    link.click();
    URL.revokeObjectURL(link.href);
  }
  return (
    <>
      <button
        type="button"
        class="apart"
        disabled={busy}
        onClick={() => start(async (client) => (await call(client)).blob(), save)}
      >
        {busy ? "Downloading…" : label}
      </button>
      {error && <Failure error={error} />}
    </>
  );
}
