import { freshName, type Json, type TestProvider } from "../support/provider.ts";

export const fields = [
  { name: "ID", type: "CHAR", length: 10, key: true },
  { name: "TEXT", type: "CHAR", length: 40 },
];

/** A DataSource of its own with ten rows, and short ways to read it and to aim faults at it. */
export async function tenRows(api: TestProvider, definition = {}) {
  const name = freshName();
  await api.define(name, { fields, ...definition });
  await api.post(name, rowsFrom(0, 10));
  const set = `/sap/opu/odata/sap/Z_${name}_SRV/EntityOf${name}`;
  const read = (link: string, prefer = "", user = "etl") =>
    api
      .as(user, "secret-word")
      .call("GET", link.replace(api.url, ""), undefined, { accept: "application/json", prefer });
  return {
    name,
    set,
    read,
    init: (size = 0, user?: string) => read(set, `odata.track-changes,odata.maxpagesize=${size}`, user),
    tokens: async () => (await read(set.replace("/EntityOf", "/DeltaLinksOfEntityOf"))).body.d.results,
    arm: (effect: object, match = {}, times?: number) =>
      api.ok("POST", "/v1/lab/faults", { match: { datasource: name, ...match }, effect, times }),
    journal: async (query = ""): Promise<Json[]> =>
      (await api.get(`/v1/lab/journal?datasource=${name}&${query}`)).items,
  };
}

export const rowsFrom = (first: number, count: number) =>
  Array.from({ length: count }, (_, at) => ({ ID: `K${first + at}`, TEXT: "some text" }));
