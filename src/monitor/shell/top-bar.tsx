import type { VNode } from "preact";
import icon from "../icon.svg";
import { DialogButton } from "../parts/dialog.tsx";
import { timeOfDay } from "../parts/format.ts";
import { serviceUrl } from "../service/calls.ts";
import { serviceTime, session } from "../service/session.ts";
import { useStore } from "../service/store.ts";
import { paused } from "../service/use-live.ts";
import { href } from "./address.ts";
import { Shortcuts } from "./keyboard.tsx";
import type { Section } from "./sections.tsx";
import { dark, toggleTheme } from "./theme.ts";

export function TopBar({
  sections,
  current,
  offline,
}: {
  sections: Section[];
  current?: Section;
  offline: boolean;
}): VNode {
  const [isPaused, isDark] = [useStore(paused), useStore(dark)];
  const state = isPaused ? "Paused" : offline ? "Offline" : "Live";
  return (
    <header class="top-bar">
      <a class="brand" href="#/">
        <img src={icon} alt="" width="18" height="18" />
        ODP monitor
      </a>
      <nav aria-label="Sections">
        {sections.map((section, place) => (
          <a
            key={section.path}
            href={href([section.path])}
            aria-current={section === current && "page"}
            aria-keyshortcuts={String(place + 1)}
          >
            {section.title}
          </a>
        ))}
      </nav>
      <div class="tools">
        <button
          type="button"
          class={`quiet pulse ${state.toLowerCase()}`}
          aria-keyshortcuts="p"
          title={isPaused ? "Resume live updates" : "Pause live updates"}
          onClick={() => (paused.value = !isPaused)}
        >
          {state}
          {state === "Live" && <span class="optional">{timeOfDay(serviceTime())}</span>}
        </button>
        <button type="button" class="quiet" onClick={toggleTheme}>
          {isDark ? "Light" : "Dark"}
        </button>
        <DialogButton label="Keys" title="Keyboard" class="quiet optional" shortcut="?">
          <Shortcuts />
        </DialogButton>
        <a class="button quiet optional" href={`${serviceUrl}docs`}>
          API
        </a>
        {session.me.logins && (
          <span class="user" title={session.me.roles.join(", ")}>
            {session.me.name}
          </span>
        )}
      </div>
    </header>
  );
}
