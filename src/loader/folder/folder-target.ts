import { mkdir, readdir, realpath } from "node:fs/promises";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { tryLockFolder } from "../../disk/folder-lock.ts";
import type { LoadedRequest, Shipment } from "../shipment.ts";
import type { Binding, LoadOptions, LockedTarget, Target } from "../target.ts";
import { commitState, draftPath, type FolderState, type LoadedFile, ownFolder, recoverState } from "./folder-state.ts";
import { writeTextFile } from "./text-file.ts";

const loadedFile = /^\d{10}-(init|delta|full)\.(ndjson|csv|parquet)$/;
/** The state is written whole with each request, so it must not grow for ever. */
const rememberedRequests = 1000;

/** A folder with a file for each request. Their names sort in the order in which they must be read. */
export class FolderTarget implements Target {
  readonly name: string;

  constructor(folder: string) {
    this.name = folder;
  }

  async locked<Result>(work: (target: LockedTarget) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    await mkdir(ownFolder(this.name), { recursive: true });
    const folder = await realpath(this.name);
    for (;;) {
      const release = await tryLockFolder(ownFolder(folder));
      if (release)
        return recoverState(folder)
          .then((state) => work(new LockedFolder(folder, state)))
          .finally(release);
      // Two that ask at the same moment both give way, so they must not come back together.
      await sleep(20 + Math.random() * 100, undefined, { signal });
    }
  }

  async close(): Promise<void> {}
}

class LockedFolder implements LockedTarget {
  readonly binding: Binding | undefined;
  readonly last: LoadedFile | undefined;
  readonly upserts = false;
  readonly #folder: string;
  readonly #state: FolderState;

  constructor(folder: string, state: FolderState) {
    this.binding = state.binding;
    this.last = state.ledger.find(({ mode }) => mode !== "full");
    this.#folder = folder;
    this.#state = state;
  }

  async identity(): Promise<string> {
    return `${hostname()}:${this.#folder}`;
  }

  async ledger(): Promise<LoadedRequest[]> {
    return this.#state.ledger;
  }

  async hasRows(): Promise<boolean> {
    return (await this.#files()).length > 0;
  }

  async load(shipment: Shipment, { binding, replace }: LoadOptions): Promise<LoadedRequest> {
    const { format = "ndjson" } = binding;
    const { ledger, sequence: lastNumber } = this.#state;
    // Files can outlive a state that was deleted, and must not be overwritten.
    const sequence = (lastNumber || Number.parseInt((await this.#files()).at(-1) ?? "0", 10)) + 1;
    const draft = draftPath(this.#folder, sequence);
    if (format === "parquet") await (await import("./parquet-file.ts")).writeParquetFile(draft, shipment);
    else await writeTextFile(draft, format, shipment);

    const loaded = {
      ...shipment.loaded(),
      file: `${String(sequence).padStart(10, "0")}-${shipment.request.mode}.${format}`,
    };
    const kept = replace ? [] : ledger.filter((entry, age) => age < rememberedRequests || entry === this.last);
    await commitState(this.#folder, {
      binding: { ...binding, format, fields: shipment.fields },
      ledger: [loaded, ...kept],
      sequence,
      removed: replace ? await this.#files() : [],
    });
    return loaded;
  }

  takeBack(shipments: Shipment[]): Promise<void> {
    const { ledger } = this.#state;
    const doomed = ledger.filter(({ id }) => shipments.some(({ request }) => request.id === id));
    const kept = ledger.filter((entry) => !doomed.includes(entry));
    return commitState(this.#folder, { ...this.#state, ledger: kept, removed: doomed.map(({ file }) => file) });
  }

  async empty(): Promise<void> {
    await commitState(this.#folder, { ledger: [], sequence: this.#state.sequence, removed: await this.#files() });
  }

  async #files(): Promise<string[]> {
    return (await readdir(this.#folder)).filter((name) => loadedFile.test(name)).sort();
  }
}
