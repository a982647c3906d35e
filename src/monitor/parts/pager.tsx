import type { VNode } from "preact";
import { hrefWith, useAddress } from "../shell/address.ts";

interface PageButtonsProps {
  back?: string;
  /** Each is false where there is no such page. */
  onBack: (() => void) | false;
  onNext: (() => void) | false;
}

/** Turns the pages of the `.paged` element around it, and brings the top of the new page into view. */
export function PageButtons({ back = "Previous", onBack, onNext }: PageButtonsProps): VNode {
  const button = (label: string, key: string, turn: (() => void) | false): VNode => (
    <button
      type="button"
      disabled={!turn}
      aria-keyshortcuts={key}
      onClick={({ currentTarget }) => {
        const paged = currentTarget.closest(".paged")!;
        if (paged.getBoundingClientRect().top < 0) paged.scrollIntoView();
        for (const table of paged.querySelectorAll(".table")) table.scrollTop = 0;
        if (turn) turn();
      }}
    >
      {label}
    </button>
  );
  return (
    <nav class="controls pager" aria-label="Pages">
      {button(back, "[", onBack)}
      {button("Next", "]", onNext)}
    </nav>
  );
}

interface PagerProps {
  next: string | null;
  /** `next` still belongs to the page before. */
  outdated: boolean;
  /** The cursor of the page before, where it can be worked out. */
  previous?: string | undefined;
}

/**
 * A cursor only leads forward, so each step is noted for the way back. The notes last as long as the browser's tab,
 * through reloads and other views. On a page that was reached by a link, the way back leads to the first.
 */
export function Pager({ next, outdated, previous }: PagerProps): VNode | null {
  const { path, query } = useAddress();
  const { cursor } = query;
  if (cursor === undefined && next === null) return null;
  const noteOf = (page: string | undefined): string => `before ${path.join("/")} ${query.sort} ${page}`;
  const before = sessionStorage.getItem(noteOf(cursor)) ?? previous;
  const turnTo = (page: string | undefined): void => location.assign(hrefWith({ cursor: page, change: undefined }));
  function onNext(): void {
    if (outdated) return;
    sessionStorage.setItem(noteOf(next!), cursor ?? "");
    turnTo(next!);
  }
  return (
    <PageButtons
      back={cursor !== undefined && before === undefined ? "First" : "Previous"}
      onBack={cursor !== undefined && (() => turnTo(before))}
      onNext={next !== null && onNext}
    />
  );
}
