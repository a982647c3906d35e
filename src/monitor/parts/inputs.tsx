import type { ComponentChildren, VNode } from "preact";

interface InputProps<Value> {
  label: string;
  hint?: ComponentChildren;
  value: Value;
  onChange(value: Value): void;
}

export function Labelled({
  label,
  hint,
  children,
}: Pick<InputProps<never>, "label" | "hint"> & { children: VNode }): VNode {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label class="labelled">
      <span>{label}</span>
      {children}
      {hint && <small>{hint}</small>}
    </label>
  );
}

export function TextInput({ value, onChange, required, ...rest }: InputProps<string> & { required?: boolean }): VNode {
  return (
    <Labelled {...rest}>
      <input
        type="text"
        spellcheck={false}
        required={required}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </Labelled>
  );
}

/** The field keeps its own text, so that a number can be half typed. */
export function NumberInput({ value, onChange, ...rest }: InputProps<number>): VNode {
  return (
    <Labelled {...rest}>
      <input
        type="number"
        required
        min={0}
        step="any"
        defaultValue={Number.isNaN(value) ? undefined : value}
        onInput={(event) => onChange(event.currentTarget.valueAsNumber)}
      />
    </Labelled>
  );
}

export function ChoiceInput<Value extends string>({
  value,
  onChange,
  choices,
  ...rest
}: InputProps<NoInfer<Value>> & { choices: readonly Value[] }): VNode {
  return (
    <Labelled {...rest}>
      <select value={value} onChange={(event) => onChange(event.currentTarget.value as Value)}>
        {choices.map((choice) => (
          <option key={choice}>{choice}</option>
        ))}
      </select>
    </Labelled>
  );
}
