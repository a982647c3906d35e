import type { ComponentChildren, VNode } from "preact";

interface FactsProps {
  /** By label. Those that are undefined or false are left out. */
  facts: Record<string, ComponentChildren>;
  /** A list, a grid of details, or a strip of headline figures. */
  as?: "list" | "details" | "figures";
}

export function Facts({ facts, as = "list" }: FactsProps): VNode {
  const given = Object.entries(facts).filter(([, value]) => value !== undefined && value !== false);
  return (
    <dl class={`facts ${as}`}>
      {given.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** For what only a kind of source knows: `headerRows` becomes "Header rows", and nested members come to the top. */
export function plainFacts(members: object): Record<string, string> {
  const facts = Object.entries(members).flatMap(([name, value]): [string, string][] => {
    const label = name
      .replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)
      .replace(/^./, (first) => first.toUpperCase());
    if (value === null || value === undefined || value.length === 0) return [];
    if (Array.isArray(value)) return [[label, value.map(spell).join("; ")]];
    if (typeof value !== "object") return [[label, spell(value)]];
    return Object.entries(plainFacts(value)).map(([inner, text]) => [
      inner === label ? label : `${label} ${inner.toLowerCase()}`,
      text,
    ]);
  });
  return Object.fromEntries(facts);
}

function spell(value: unknown): string {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "object" && value !== null) return Object.values(value).map(spell).join(", ");
  return typeof value === "string" && /\S/.test(value) ? value : JSON.stringify(value);
}
