import { odataAddress } from "../../model/odata-names.ts";
import type { Defined } from "../../provider/find-datasources.ts";
import { addressedDataSources } from "../../provider/find-datasources.ts";
import { type Address, basePath } from "../address.ts";
import type { Call } from "../call.ts";
import { type ListedRow, listedType, serveListed } from "./listed-set.ts";
import { isServed, schemaOf } from "./odp-service.ts";
import { describeService } from "./service-root.ts";

const namespace = "CATALOGSERVICE";
const technicalName = { TechnicalServiceName: "String", TechnicalServiceVersion: "Int32" } as const;

const sets = listedType("EntitySetCollection", ["ID", "SrvIdentifier"], {
  ID: "String",
  SrvIdentifier: "String",
  Description: "String",
  ...technicalName,
});

const services = listedType(
  "ServiceCollection",
  ["ID"],
  {
    ID: "String",
    Description: "String",
    Title: "String",
    Author: "String",
    ...technicalName,
    MetadataUrl: "String",
    ServiceUrl: "String",
    UpdatedDate: "DateTime",
  },
  [{ name: "EntitySets", association: "Service_EntitySets", target: sets.name, expands: true }],
);

export function isCatalog(address: Address): boolean {
  return address.namespace === "IWFND" && address.service === namespace;
}

export async function serveCatalog(call: Call): Promise<void> {
  const { resource } = call.address;
  if (resource !== services.name && resource !== sets.name) {
    return describeService(call, { namespace, types: [services, sets], functions: [] });
  }
  const rows = await listServices(call);
  if (resource === services.name) return serveListed(call, { namespace, type: services, rows });
  return serveListed(call, { namespace, type: sets, rows: rows.flatMap(({ related }) => related!.EntitySets!.rows) });
}

async function listServices(call: Call): Promise<ListedRow[]> {
  const byService = new Map<string, Defined[]>();
  for (const defined of await addressedDataSources(call.provider)) {
    if (!isServed(call.principal, defined.source)) continue;
    const service = odataAddress(defined.source).service.toUpperCase();
    byService.get(service)?.push(defined) ?? byService.set(service, [defined]);
  }
  return [...byService.keys()].sort().map((service) => serviceRow(call, byService.get(service)!));
}

function serviceRow({ reply }: Call, defined: Defined[]): ListedRow {
  const sources = defined.map(({ source }) => source);
  const { namespace: name, types } = schemaOf(sources);
  const [ID, ServiceUrl] = [`${name}_0001`, `${reply.request.baseUrl}${basePath}sap/${name}`];
  const technical = { TechnicalServiceName: name, TechnicalServiceVersion: 1 };
  const Description = sources.map((source) => source.definition.description || source.name).join(", ");
  const rows = types.map((type) => ({
    values: { ID: type.name.toUpperCase(), SrvIdentifier: ID, Description: type.name, ...technical },
  }));
  return {
    values: {
      ID,
      Description,
      Title: name,
      Author: "ODP",
      ...technical,
      MetadataUrl: `${ServiceUrl}/$metadata`,
      ServiceUrl,
      UpdatedDate: new Date(Math.max(...defined.map(({ definedAt }) => definedAt.getTime()))),
    },
    related: { EntitySets: { namespace, type: sets, rows } },
  };
}
