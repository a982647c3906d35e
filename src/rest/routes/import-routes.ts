import { requireUse } from "../../access/principal.ts";
import { mirrorDefinition } from "../../formats/edmx/mirror-definition.ts";
import { readEdmx } from "../../formats/edmx/read-edmx.ts";
import { receiveBody } from "../../http/receive-body.ts";
import { limits } from "../../model/limits.ts";
import { refuseDefinition } from "../../model/normalize-definition.ts";
import { importDataSource } from "../../provider/import-datasource.ts";
import type { Provider } from "../../provider/provider.ts";
import type { Api } from "../api.ts";
import { definitionInput } from "../contract/datasources.ts";
import { importOperations as operations } from "../contract/operations/import-operations.ts";
import { showDataSource } from "../views.ts";

export function importRoutes(api: Api, provider: Provider): void {
  api.route({
    ...operations.importDataSource,
    async handler(call, reply) {
      const { reset, key, ...overrides } = call.query;
      const body = await receiveBody(call, limits.jsonBodyBytes);
      const service = await readEdmx(body).finally(body.close);
      const { name, definition } = mirrorDefinition(service, {
        ...overrides,
        key: key?.split(/[,\s]+/).filter(Boolean),
      });
      requireUse(call.principal, name);

      // Names and labels from a file are held to the same rules as those in a PUT.
      const issues = definitionInput.safeParse(definition).error?.issues;
      if (issues) refuseDefinition(issues.map(({ path, message }) => ({ field: path.join("."), message })));

      const { source, effect } = await importDataSource(provider, name, definition, reset);
      return reply
        .code(effect === "created" ? 201 : 200)
        .header("odp-effect", effect)
        .send(showDataSource(source));
    },
  });
}
