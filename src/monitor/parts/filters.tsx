import type { VNode } from "preact";
import { adjust, useAddress } from "../shell/address.ts";
import { CheckInput } from "./inputs.tsx";

/** Each filter keeps its value in the address, under its name. */
interface Filter {
  name: string;
  label: string;
}

function useFilter(name: string): [string, (value: string) => void] {
  return [useAddress().query[name] ?? "", (value) => adjust({ [name]: value, cursor: undefined })];
}

/** Finds any part of the words that a row shows. */
export function SearchFilter(): VNode {
  const [value, set] = useFilter("search");
  return (
    <>
      <input
        type="search"
        aria-label="Filter"
        placeholder="Filter"
        aria-keyshortcuts="/"
        maxLength={200}
        spellcheck={false}
        value={value}
        onInput={(event) => set(event.currentTarget.value.replace(/\p{Cc}/gu, " "))}
      />
      {value !== "" && (
        <button type="button" class="quiet" aria-keyshortcuts="Escape" onClick={() => set("")}>
          Clear
        </button>
      )}
    </>
  );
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
  return <CheckInput label={label} value={value !== ""} onChange={(checked) => set(checked ? "true" : "")} />;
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
