import { z } from "zod";

const pushSource = z.strictObject({ kind: z.literal("push") });

export const source = z.discriminatedUnion("kind", [pushSource]).meta({ id: "Source" });
