import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Call, HttpCall } from "../service/calls.ts";
import { curlLine } from "../service/curl-line.ts";
import { session } from "../service/session.ts";
import { useCapturedCall } from "../service/use-live.ts";

export function Copyable({ text }: { text: string }): VNode {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState<string>();
  // A page served over plain HTTP has no navigator.clipboard, while this works everywhere.
  function copy(): void {
    getSelection()?.selectAllChildren(code.current!);
    if (document.execCommand("copy")) setCopied(text);
  }
  return (
    <div class="copyable">
      <code ref={code}>{text}</code>
      <button type="button" class="quiet" onClick={copy}>
        {copied === text ? "Copied" : "Copy"}
      </button>
    </div>
  );
}

/** While no user is defined, a route that still asks for a login takes any. `anyLogin` is the one to show then. */
export function CurlLine({ call, anyLogin }: { call: HttpCall; anyLogin?: string }): VNode {
  return <Copyable text={curlLine(call, session.me.logins ? session.me.name : anyLogin)} />;
}

/** The curl line of a call that is not made yet. */
export function CurlLineFor({ call }: { call: Call<unknown> }): VNode | null {
  const captured = useCapturedCall(call);
  return captured ? <CurlLine call={captured} /> : null;
}
