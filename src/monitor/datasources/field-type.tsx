import type { VNode } from "preact";
import { Faint } from "../parts/marks.tsx";

interface Typed {
  type: string;
  length?: number | undefined;
  decimals?: number | undefined;
  nullable?: boolean | undefined;
  columnType?: string | undefined;
}

export function FieldType({ type, length, decimals, nullable, columnType }: Typed): VNode {
  return (
    <>
      {type} <Faint>{[length, decimals, columnType, nullable && "nullable"].filter(Boolean).join(", ")}</Faint>
    </>
  );
}
