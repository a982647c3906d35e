import { readdir } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { ReplacedRows } from "../booking/replaced-rows.ts";
import type { LoadedRequest, RequestRows } from "../request-rows.ts";
import type { Binding, Destination } from "../target.ts";
import { conflict, type FileFormat, fileFormats } from "../transfer.ts";
import { commitState, type FolderState, type LoadedFile, ownFolder } from "./folder-state.ts";
import { removeStage } from "./write-rows.ts";

const loadedFile = /^\d{10}-(init|delta|full)\.(ndjson|csv|parquet)$/;
const loadedSubfolder = /^\d{10}$/;

export async function lastNumberIn(folder: string): Promise<number> {
  const names = (await readdir(folder)).filter((name) => loadedFile.test(name) || loadedSubfolder.test(name));
  return Number.parseInt(names.sort().at(-1) ?? "0", 10);
}

/** The files of one DataSource: `0000000002-delta.csv`, or in a folder of several `0000000002/zorders.csv`. */
export class FileSeries implements Destination {
  readonly name: string;
  binding: Binding | undefined;
  readonly last: LoadedFile | undefined;
  readonly upserts = false;
  /** Set only in a folder of several DataSources. */
  readonly datasource: string | undefined;
  readonly #folder: string;
  readonly #stem: string | undefined;
  readonly #state: FolderState;
  readonly #ledger: LoadedFile[];

  constructor(name: string, folder: string, state: FolderState, datasource: string | undefined) {
    this.#stem = datasource?.toLowerCase().replaceAll("/", "-");
    this.#folder = folder;
    this.#state = state;
    this.#ledger = state.ledger.filter((entry) => entry.datasource === datasource);
    this.name = this.#stem ? join(name, "*", this.#stem) : name;
    this.datasource = datasource;
    this.binding = datasource ? state.bindings![datasource] : state.binding;
    this.last = this.#ledger.find(({ mode }) => mode !== "full");
  }

  async identity(): Promise<string> {
    return `${hostname()}:${this.#folder}`;
  }

  async *ledger(): AsyncGenerator<LoadedRequest> {
    yield* this.#ledger;
  }

  async hasRows(): Promise<boolean> {
    return (await this.files()).length > 0;
  }

  async waitingChanges(): Promise<number> {
    return 0;
  }

  takeBack(deltas: RequestRows[]): Promise<void> {
    const doomed = this.#ledger.filter(({ id }) => deltas.some(({ request }) => request.id === id));
    return commitState(
      this.#folder,
      without(
        this.#state,
        doomed,
        doomed.map(({ file }) => file),
      ),
    );
  }

  async empty(): Promise<void> {
    await this.discardStage();
    await commitState(this.#folder, this.boundIn(without(this.#state, this.#ledger, await this.files()), undefined));
  }

  discardStage(): Promise<void> {
    return removeStage(this.stagePath);
  }

  fileName(sequence: number, mode: string, format: FileFormat): string {
    return `${String(sequence).padStart(10, "0")}${this.#stem ? `/${this.#stem}` : `-${mode}`}.${format}`;
  }

  boundIn(state: FolderState, binding: Binding | undefined): FolderState {
    if (!this.datasource) return { ...state, binding };
    const { [this.datasource]: _, ...others } = state.bindings!;
    return { ...state, bindings: binding ? { ...others, [this.datasource]: binding } : others };
  }

  /** Returns the state without the files that this request replaces. A file is never replaced in part. */
  async replacedIn(state: FolderState, { source, request }: RequestRows): Promise<FolderState> {
    const [files, replaced] = [await this.files(), ReplacedRows.of(source, request)];
    // Nobody has asked for an init that has a reason, so the files before it are only put aside.
    if (request.details.reason)
      return { ...without(state, this.#ledger, []), putAside: [...(state.putAside ?? []), ...files] };
    if (!replaced) return without(state, this.#ledger, files);
    const covered = files.filter((file) => {
      const share = replaced.shareOf(this.#ledger.find((entry) => entry.file === file)?.selection);
      if (share !== "unknown") return share === "all";
      throw conflict(
        `${file} in ${this.name} may hold rows both inside and outside the selection, and a file is replaced only as a whole. ` +
          "Select all of its rows, or none.",
      );
    });
    return without(
      state,
      this.#ledger.filter(({ file }) => covered.includes(file)),
      covered,
    );
  }

  /** Where its init is staged. */
  get stagePath(): string {
    return join(ownFolder(this.#folder), `stage-${this.#stem ?? "rows"}`);
  }

  /** The paths of its files within the folder, or within another that is laid out like it. The oldest come first. */
  async files(folder = this.#folder): Promise<string[]> {
    const names = (await readdir(folder)).sort();
    if (!this.#stem) return names.filter((name) => loadedFile.test(name));
    const files: string[] = [];
    const own = fileFormats.map((format) => `${this.#stem}.${format}`);
    for (const subfolder of names.filter((name) => loadedSubfolder.test(name))) {
      for (const name of await readdir(join(folder, subfolder)))
        if (own.includes(name)) files.push(`${subfolder}/${name}`);
    }
    return files;
  }
}

function without(state: FolderState, entries: LoadedFile[], files: string[]): FolderState {
  const ledger = state.ledger.filter((entry) => !entries.includes(entry));
  return { ...state, ledger, removed: [...state.removed, ...files] };
}
