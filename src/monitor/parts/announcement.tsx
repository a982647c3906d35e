import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Store, useStore } from "../service/store.ts";

const sentence = new Store("");
const reports = new Store<VNode[]>([]);
const sentenceMilliseconds = 6000;

/** Tells the user how an action went, on whatever view is open. A sentence fades, and anything more stays until dismissed. */
export function announce(outcome: string | VNode): void {
  if (typeof outcome === "string") sentence.value = outcome;
  else reports.value = [...reports.value, outcome];
}

export function Announcements(): VNode {
  const [text, shown] = [useStore(sentence), useStore(reports)];
  useEffect(() => {
    const timer = text && setTimeout(() => (sentence.value = ""), sentenceMilliseconds);
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <>
      {shown.length > 0 && (
        <section class="panel stack reports" aria-label="Outcomes">
          {shown}
          <footer class="controls">
            <button type="button" onClick={() => (reports.value = [])}>
              Dismiss
            </button>
          </footer>
        </section>
      )}
      <output class="announcement">{text}</output>
    </>
  );
}
