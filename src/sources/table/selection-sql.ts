import { sql } from "kysely";
import type { DataSource } from "../../model/datasource.ts";
import { anyOne, anyRun, type Pattern } from "../../model/pattern.ts";
import { compilePredicate, type Predicate } from "../../model/predicate.ts";
import { type Binding, canonicalText, comparesAsText, type Fragment, literal } from "./column-sql.ts";
import { indexHint } from "./index-hint.ts";
import { typedComparison } from "./typed-comparison.ts";

type Leaf = Extract<Predicate, { field: string }>;

const operators = { lt: "<", le: "<=", gt: ">", ge: ">=" };

/**
 * A predicate as an SQL condition that holds for the same rows. A part that the source cannot judge as the service does,
 * such as a number kept in a text column, lets more rows through instead, for the service to sort out.
 */
export function selectionSql(
  source: DataSource,
  predicate: Predicate | undefined,
  bindingOf: (field: string) => Binding | undefined,
): Fragment {
  const condition = (part: Predicate, negated: boolean): Fragment => {
    if (part.op === "not") return sql`(${condition(part.of, !negated)} is not true)`;
    if ("of" in part) {
      const parts = part.of.map((inner) => condition(inner, negated));
      return parts.length > 0 ? sql`(${sql.join(parts, sql.raw(` ${part.op} `))})` : sql.lit(part.op === "and");
    }
    const binding = bindingOf(part.field);
    const exact =
      binding && (comparesAsText(binding) ? compareText(binding, part) : compareTyped(source, binding, part));
    return exact ? sql`(${exact})` : sql.lit(!negated);
  };
  return predicate ? condition(predicate, false) : sql`true`;
}

function compareText(binding: Binding, leaf: Leaf): Fragment | undefined {
  const texts = leaf.op === "in" ? leaf.values : [leaf.op === "like" ? likePattern(leaf.pattern) : leaf.value];
  if (!binding.isUtf8 || texts.some((text) => text.includes("\0") || !text.isWellFormed())) return undefined;
  const value = canonicalText(binding);
  if (leaf.op === "like") return sql`${value} like ${literal(texts[0]!)}`;
  if (leaf.op !== "in") return sql`${value} ${sql.raw(operators[leaf.op])} ${literal(leaf.value)}`;
  if (texts.length === 0) return sql`false`;
  return sql`${value} in (${sql.join(texts.map(literal))}) and ${indexHint(binding, texts) ?? sql`true`}`;
}

function likePattern(pattern: Pattern): string {
  return pattern
    .map((part) => (part === anyRun ? "%" : part === anyOne ? "_" : part.replace(/[%_\\]/, "\\$&")))
    .join("");
}

/** The column stays bare, so that its index serves. Null stands for the initial value. */
function compareTyped(source: DataSource, binding: Binding, leaf: Leaf): Fragment | undefined {
  const typed = typedComparison(binding);
  if (!typed || leaf.op === "like") return undefined;
  // Where the initial value is the empty text, only null has it, and it sorts before all else.
  const bounds = (leaf.op === "in" ? leaf.values : [leaf.value]).filter((value) => value !== "").map(typed.bound);
  if (bounds.includes(undefined)) return undefined;
  let others: Fragment;
  if (bounds.length === 0) others = leaf.op === "gt" || leaf.op === "ge" ? sql`${typed.value} is not null` : sql`false`;
  else if (leaf.op === "in") others = sql`${typed.value} in (${sql.join(bounds)})`;
  else others = sql`${typed.value} ${sql.raw(operators[leaf.op])} ${bounds[0]}`;
  const takesInitial = compilePredicate(source, leaf)(({ initial }) => initial);
  return takesInitial ? sql`${others} or ${typed.value} is null` : others;
}
