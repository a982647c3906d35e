import { requireUse } from "../../access/principal.ts";
import { mirrorDefinition } from "../../formats/edmx/mirror-definition.ts";
import { readEdmx } from "../../formats/edmx/read-edmx.ts";
import { receiveBody } from "../../http/receive-body.ts";
import { OdpError } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { refuseDefinition } from "../../model/normalize-definition.ts";
import { odataAddress } from "../../model/odata-names.ts";
import { putDataSource } from "../../provider/datasources.ts";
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

      const existing = await provider.queues.catalog.find(name);
      const served = existing && odataAddress(existing);
      if (served && (served.service !== definition.odata?.service || served.entitySet !== definition.odata.entitySet)) {
        throw new OdpError(
          "name-taken",
          `${existing.name} exists, and is served as ${served.service}/${served.entitySet}. Import under another ?name=.`,
        );
      }
      const { source, effect } = await putDataSource(provider, name, definition, reset);
      return reply
        .code(effect === "created" ? 201 : 200)
        .header("odp-effect", effect)
        .send(showDataSource(source));
    },
  });
}
