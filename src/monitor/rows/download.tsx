import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Failure } from "../parts/states.tsx";
import type { Call } from "../service/calls.ts";
import { useAttempt } from "../service/use-attempt.ts";
import { shownCalls, useCapturedCall } from "../service/use-live.ts";

/** The file is saved only once it is whole, so a cut response never passes for one. */
export function Download({ label, name, call }: { label: string; name: string; call: Call<Response> }): VNode {
  const { busy, error, start } = useAttempt<Blob>();
  const captured = useCapturedCall(call);
  useEffect(() => {
    const calls = captured ? [captured] : [];
    shownCalls.add(calls);
    return () => void shownCalls.delete(calls);
  }, [captured]);

  async function download(): Promise<void> {
    const { answer: file } = await start(async (client) => (await call(client)).blob());
    if (!file) return;
    const link = Object.assign(document.createElement("a"), {
      href: URL.createObjectURL(file),
      download: `${name}.xlsx`,
    });
    link.click();
    URL.revokeObjectURL(link.href);
  }
  return (
    <>
      <button type="button" class="apart" disabled={busy} onClick={download}>
        {busy ? "Downloading…" : label}
      </button>
      {error && <Failure error={error} />}
    </>
  );
}
