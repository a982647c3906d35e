import { afterAll, beforeAll, onTestFinished } from "vitest";
import { OdpClient } from "../../src/client/client.ts";
import { deleteRequests, emptyDestination, inLoadedDestination } from "../../src/loader/delete-requests.ts";
import { type DeltaOptions, loadDeltas } from "../../src/loader/load-deltas.ts";
import { loadFull } from "../../src/loader/load-full.ts";
import { openDatabase, openTarget } from "../../src/loader/open-target.ts";
import type { TableDestination } from "../../src/loader/postgres/table-destination.ts";
import type { Binding, LoadedRequest, Target } from "../../src/loader/target.ts";
import type { Transfer } from "../../src/loader/transfer.ts";
import { createTestDatabase, queryOnce, type TestDatabase } from "../support/database.ts";
import { defineOrders } from "../support/orders.ts";
import { type Api, type Json, useProvider } from "../support/provider.ts";

/** A transfer, with what a user does to it. */
export class TestTransfer {
  readonly api: Api;
  readonly transfer: Transfer;
  readonly name: string;
  readonly table: string;
  client: OdpClient;
  #target: Promise<Target>;

  constructor(api: Api, transfer: Transfer) {
    this.api = api;
    this.transfer = transfer;
    this.name = transfer.datasource;
    this.table = `"${(transfer.table ?? this.name.toLowerCase()).replaceAll('"', '""')}"`;
    this.client = new OdpClient({ url: api.url });
    this.#target = openTarget(transfer);
    onTestFinished(async () => (await this.#target).close());
  }

  /** Rows in short: `A EU 1.00`, or `A` to delete. */
  post(...rows: string[]) {
    const postings = rows
      .map((row) => row.split(" "))
      .map(([ID, REGION, AMOUNT]) => (REGION ? { ID, REGION, AMOUNT } : { ID, ODQ_CHANGEMODE: "D" }));
    return this.api.post(this.name, postings);
  }

  async requests(changes: Partial<Transfer> = {}, options?: DeltaOptions) {
    return loadDeltas(this.client, async () => [{ ...this.transfer, ...changes }], await this.#target, options);
  }

  async load(changes?: Partial<Transfer>) {
    const loaded: LoadedRequest[] = [];
    for await (const request of await this.requests(changes)) loaded.push(request);
    return loaded;
  }

  async postAndLoad(...rows: string[]) {
    await this.post(...rows);
    return (await this.load())[0]!;
  }

  /** Stops between the target's commit and the confirm. */
  async loadAndCrash() {
    for await (const request of await this.requests()) return request;
    throw new Error("There was nothing to load.");
  }

  full = async (changes = {}) => loadFull(this.client, [{ ...this.transfer, ...changes }], await this.#target);
  undo = async (count = 1) => deleteRequests(this.client, this.transfer, await this.#target, count);
  empty = async () => emptyDestination(this.client, this.transfer, await this.#target);
  errors = () => this.#inTable(({ errors }) => errors.waiting(10_000));
  errorRun = () => this.#inTable((table) => table.runErrors());
  discard = (id: number) => this.#inTable(({ errors }) => errors.discard([id]));
  correct = (id: number, values: Record<string, string>) =>
    this.#inTable(({ errors }, { fields }) => errors.correct(id, values, fields));
  sql = (statement: string): Promise<Json[]> =>
    queryOnce(
      this.transfer.to,
      statement.replaceAll("$table", () => this.table),
    );
  subscription = async () => (await this.api.get(`/v1/subscriptions?datasource=${this.name}`)).items[0];
  rewind = async (request: number) => this.client.subscriptions.rewind((await this.subscription()).id, request);

  /** The table, in short. */
  async rows() {
    return (await this.sql("select id, region, amount from $table")).map((row) => Object.values(row).join(" ")).sort();
  }

  async #inTable<Result>(work: (table: TableDestination, binding: Binding) => Promise<Result>) {
    const target = await openDatabase(this.transfer);
    return inLoadedDestination(target, this.transfer, work).finally(() => target.close());
  }
}

/** A provider and a target database for the tests of a file. */
export function useWarehouse() {
  const provider = useProvider();
  let database: TestDatabase;
  beforeAll(async () => {
    database = await createTestDatabase({ plain: true });
  });
  afterAll(() => database.drop());
  return {
    provider,
    url: () => database.url,
    async transfer(definition: object = {}, transfer: Partial<Transfer> = {}) {
      const datasource = await defineOrders(provider, definition);
      return new TestTransfer(provider, { datasource, to: database.url, packageSize: 3, ...transfer });
    },
  };
}
