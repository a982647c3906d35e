import type { VNode } from "preact";
import { adjust, useAddress } from "../shell/address.ts";

/** Each filter keeps its value in the address, under its name. */
interface Filter {
  name: string;
  label: string;
}

function useFilter(name: string): [string, (value: string) => void] {
  return [useAddress().query[name] ?? "", (value) => adjust({ [name]: value, cursor: undefined })];
}

export function TextFilter({ name, label }: Filter): VNode {
  const [value, set] = useFilter(name);
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      aria-keyshortcuts="/"
      maxLength={90}
      spellcheck={false}
      value={value}
      onInput={(event) => set(event.currentTarget.value)}
    />
  );
}

/** Text without a wildcard may be anywhere in a name. */
export function asPattern(text = ""): string | undefined {
  const trimmed = text.trim();
  return trimmed.includes("*") ? trimmed : trimmed ? `*${trimmed}*` : undefined;
}

export function ChoiceFilter({ name, label, choices }: Filter & { choices: readonly string[] }): VNode {
  const [value, set] = useFilter(name);
  return (
    <select aria-label={label} value={value} onChange={(event) => set(event.currentTarget.value)}>
      <option value="">Any {label.toLowerCase()}</option>
      {choices.map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </select>
  );
}

export function CheckFilter({ name, label }: Filter): VNode {
  const [value, set] = useFilter(name);
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={value !== ""}
        onChange={(event) => set(event.currentTarget.checked ? "true" : "")}
      />
      {label}
    </label>
  );
}

/** Chooses among ways to show something, by their values. The first is the default. */
export function Switch({ name, label, choices }: Filter & { choices: Record<string, string> }): VNode {
  const current = useAddress().query[name] ?? Object.keys(choices)[0];
  return (
    <fieldset class="switch" aria-label={label}>
      {Object.entries(choices).map(([value, text]) => (
        <button key={value} type="button" aria-pressed={value === current} onClick={() => adjust({ [name]: value })}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}
