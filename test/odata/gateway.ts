import { expect } from "vitest";
import { type Answer, Api, freshName, type Json } from "../support/provider.ts";

export const tracked = (pageSize?: number) => ({
  prefer: `odata.track-changes${pageSize ? `, odata.maxpagesize=${pageSize}` : ""}`,
});

export const itemFields = [
  { name: "ID", type: "INT4", key: true },
  { name: "NAME", type: "CHAR", length: 20 },
  { name: "AMOUNT", type: "CURR", length: 9, decimals: 2 },
];

export const items = (count: number, first = 1) =>
  Array.from({ length: count }, (_, index) => ({ ID: first + index, NAME: `item ${first + index}`, AMOUNT: "1.00" }));

export const ids = (rows: Json[]) => rows.map((row) => row.ID);
export const tokenOf = (link: string) => /!deltatoken='(\w+)'$/.exec(link)![1]!;

export interface Load {
  pages: Json[];
  rows: Json[];
  delta: string;
}

/** One user's view of one DataSource's service. */
export class Gateway {
  readonly provider: Api;
  readonly name: string;
  readonly set: string;
  readonly root: string;
  readonly #api: Api;

  constructor(provider: Api, name: string, user = "reader", password = "any") {
    this.provider = provider;
    this.name = name;
    this.set = `EntityOf${name}`;
    this.root = `${provider.url}/sap/opu/odata/sap/Z_${name}_SRV/`;
    this.#api = new Api().as(user, password);
  }

  static async define(provider: Api, rows: object[] = [], definition: object = {}) {
    const name = freshName();
    await provider.define(name, { fields: itemFields, ...definition });
    if (rows.length > 0) await provider.post(name, rows);
    return new Gateway(provider, name);
  }

  post = (rows: object[]) => this.provider.post(this.name, rows);
  subscriptions = async () => (await this.provider.get(`/v1/subscriptions?datasource=${this.name}`)).items;
  requests = async () => (await this.provider.get(`/v1/requests?datasource=${this.name}`)).items;

  /** Takes an address that is absolute, or relative to the root. */
  call(address: string, headers: Record<string, string> = {}, method = "GET"): Promise<Answer> {
    const url = address.startsWith("/")
      ? this.provider.url + address
      : /^http/.test(address)
        ? address
        : this.root + address;
    return this.#api.call(method, url, undefined, headers);
  }

  async json(address: string, headers = {}) {
    const { status, body } = await this.call(address, { accept: "application/json", ...headers });
    expect(status, `${address}: ${body.error?.message.value}`).toBe(200);
    return body.d;
  }

  async refusal(address: string, headers = {}) {
    const { status, body } = await this.call(address, { accept: "application/json", ...headers });
    return { status, code: body.error?.code, text: body.error?.message.value };
  }

  /** Follows the next links with no header but the login. */
  async load(address: string, headers = {}): Promise<Load> {
    const pages = [await this.json(address, headers)];
    while (pages.at(-1).__next) pages.push(await this.json(pages.at(-1).__next, { accept: "*/*" }));
    return { pages, rows: pages.flatMap((page) => page.results), delta: pages.at(-1).__delta };
  }

  init = (pageSize?: number, query = "") => this.load(this.set + query, tracked(pageSize));
  rows = async (query: string) => (await this.load(`${this.set}?${query}`)).rows;
  deltaLinks = async (): Promise<Json[]> => (await this.json(`DeltaLinksOf${this.set}`)).results;
  subscribed = async () => (await this.json(`SubscribedTo${this.set}`))[`SubscribedTo${this.set}`].SubscribedFlag;
}

export const everyType = [
  { name: "ID", type: "CHAR", length: 10, key: true, label: "Document" },
  { name: "POSNR", type: "NUMC", length: 6, key: true },
  { name: "DAY", type: "DATS" },
  { name: "TIME", type: "TIMS" },
  { name: "AMOUNT", type: "CURR", length: 15, decimals: 2, unitField: "WAERS" },
  { name: "WAERS", type: "CUKY" },
  { name: "WEIGHT", type: "QUAN", length: 13, decimals: 3, unitField: "MEINS", selectable: true },
  { name: "MEINS", type: "UNIT" },
  { name: "SHORT", type: "TIMESTAMP" },
  { name: "LONG", type: "TIMESTAMPL" },
  { name: "COUNT", type: "INT4" },
  { name: "BIG", type: "INT8" },
  { name: "RATIO", type: "FLTP" },
  { name: "GUID", type: "RAW", length: 4 },
  { name: "/BIC/NOTE", type: "STRING" },
];

export const filledRow = {
  ID: "A",
  POSNR: 4711,
  DAY: "2027-01-01",
  TIME: "08:05:09",
  AMOUNT: "8.5",
  WAERS: "EUR",
  WEIGHT: "-1.5",
  MEINS: "KG",
  SHORT: "2027-01-04T10:15:00Z",
  LONG: "2027-01-04T10:15:00.123456Z",
  COUNT: -7,
  BIG: "9007199254740993",
  RATIO: 1e21,
  GUID: "00ff",
  "/BIC/NOTE": "a note",
};
