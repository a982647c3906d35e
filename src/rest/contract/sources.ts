import { z } from "zod";
import { fileSource } from "./files.ts";

const pushSource = z.strictObject({ kind: z.literal("push") });

export const source = z.discriminatedUnion("kind", [pushSource, fileSource]).meta({ id: "Source" });
