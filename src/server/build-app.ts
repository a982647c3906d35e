import Fastify, { type FastifyInstance } from "fastify";
import type { Logger } from "pino";
import { anonymous, requireRole } from "../access/principal.ts";
import type {} from "../http/fastify-extensions.ts";
import type { Provider } from "../provider/provider.ts";
import { serveOpenApi } from "../rest/openapi.ts";
import { refuseUnknownRoute, sendProblem } from "../rest/problems.ts";
import { serveRest } from "../rest/rest-face.ts";
import { validateByContract } from "../rest/validation.ts";

/** Builds the HTTP application apart from listening. */
export async function buildApp(provider: Provider, log: Logger): Promise<FastifyInstance> {
  const app: FastifyInstance = Fastify({
    loggerInstance: log as FastifyInstance["log"],
    // A HEAD call would run the handler, and so count as fetching.
    exposeHeadRoutes: false,
    frameworkErrors: sendProblem,
    routerOptions: { maxParamLength: 8192 },
  });
  app.setErrorHandler(sendProblem);
  app.setNotFoundHandler((request, reply) => refuseUnknownRoute(app, request, reply));
  validateByContract(app);

  app.decorateRequest("principal");
  app.addHook("onRequest", async (request) => {
    request.principal = anonymous;
    // A route that forgets to say what it needs is closed to all but operators.
    requireRole(request.principal, request.is404 ? "login" : (request.routeOptions.config.needs ?? "operator"));
  });

  await serveOpenApi(app);
  serveRest(app, provider);
  return app;
}
