import type { FastifyInstance } from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import type { Users } from "../access/users.ts";
import type { Provider } from "../provider/provider.ts";
import { changeRoutes } from "./routes/change-routes.ts";
import { datasourceRoutes } from "./routes/datasource-routes.ts";
import { directAccessRoutes } from "./routes/direct-access-routes.ts";
import { fileRoutes } from "./routes/file-routes.ts";
import { importRoutes } from "./routes/import-routes.ts";
import { monitoringRoutes } from "./routes/monitoring-routes.ts";
import { packageRoutes } from "./routes/package-routes.ts";
import { peekRoutes } from "./routes/peek-routes.ts";
import { queueRoutes } from "./routes/queue-routes.ts";
import { reconciliationRoutes } from "./routes/reconciliation-routes.ts";
import { reorganizationRoutes } from "./routes/reorganization-routes.ts";
import { requestRoutes } from "./routes/request-routes.ts";
import { subscriptionRoutes } from "./routes/subscription-routes.ts";
import { userRoutes } from "./routes/user-routes.ts";

export function serveRest(app: FastifyInstance, provider: Provider, users: Users): void {
  const api = app.withTypeProvider<ZodTypeProvider>();
  datasourceRoutes(api, provider);
  importRoutes(api, provider);
  changeRoutes(api, provider);
  directAccessRoutes(api, provider);
  fileRoutes(api, provider);
  reconciliationRoutes(api, provider);
  subscriptionRoutes(api, provider);
  requestRoutes(api, provider);
  packageRoutes(api, provider);
  queueRoutes(api, provider);
  peekRoutes(api, provider);
  monitoringRoutes(api, provider);
  reorganizationRoutes(api, provider);
  userRoutes(api, users);
}
