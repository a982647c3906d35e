import type { ZodType } from "zod";
import type { Principal, Requirement } from "../access/principal.ts";

declare module "fastify" {
  interface FastifyRequest {
    principal: Principal;
  }

  interface FastifyContextConfig {
    /** A route that does not state it is closed to all but operators. */
    needs?: Requirement;
    /** The route reads the body itself, as a stream. These schemas, by media type, only document it. */
    rawBody?: Record<string, ZodType>;
  }
}
