import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Call, HttpCall } from "../service/calls.ts";
import { curlLine } from "../service/curl-line.ts";
import { session } from "../service/session.ts";
import { useRehearsal } from "../service/use-live.ts";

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

export function CurlLine({ call }: { call: HttpCall }): VNode {
  return <Copyable text={curlLine(call, session.me.logins ? session.me.name : undefined)} />;
}

/** The curl line of a call that is not made yet. */
export function CurlLineFor({ call }: { call: Call<unknown> }): VNode | null {
  const rehearsed = useRehearsal(call);
  return rehearsed ? <CurlLine call={rehearsed} /> : null;
}
