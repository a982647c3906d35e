import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import type { DataSource } from "../../client/client.ts";
import { excludedAmong, hasRowIds, rowIdName } from "../../core/model/source-settings.ts";
import type { Field } from "../../core/types/field.ts";
import { flush } from "../../store/disk/flush.ts";
import { TransferFailures } from "../error-policy.ts";
import { type Booked, type Load, type LockedTarget, loadedInto, type Reshaping } from "../target.ts";
import type { Transfer } from "../transfer.ts";
import { FileSeries, lastNumberIn } from "./file-series.ts";
import {
  commitState,
  draftPath,
  type FolderState,
  type LoadedFile,
  ownFolder,
  replacedFolder,
} from "./folder-state.ts";
import { copyWithout } from "./remove-fields.ts";
import { writeRows } from "./write-rows.ts";

/** How many requests the ledger keeps. The state file is rewritten with each round, so it must not grow for ever. */
const rememberedRequests = 1000;

/** With several DataSources, each round's files share a subfolder, so that one rename makes them all appear. */
export class LockedFolder implements LockedTarget<FileSeries> {
  readonly #name: string;
  readonly #path: string;
  #state: FolderState;
  readonly #series = new Map<string, FileSeries>();

  constructor(name: string, path: string, state: FolderState) {
    this.#name = name;
    this.#path = path;
    this.#state = state;
  }

  async destination({ datasource }: Transfer): Promise<FileSeries> {
    const own = this.#state.bindings && datasource.toUpperCase();
    const series = this.#series.get(datasource) ?? new FileSeries(this.#name, this.#path, this.#state, own);
    this.#series.set(datasource, series);
    return series;
  }

  isolated<Result>(work: () => Promise<Result>): Promise<Result> {
    return work();
  }

  async load(loads: Load<FileSeries>[], reshapings: Reshaping<FileSeries>[]): Promise<Booked> {
    const failures = new TransferFailures();
    for (const { destination, source } of [
      ...loads.map(({ destination, rows }) => ({ destination, source: rows.source })),
      ...reshapings,
    ])
      await failures.collect(source.name, () => this.#removeExcluded(destination, source));
    const continued = loads.flatMap(({ destination, transfer, rows, replace }) =>
      replace ? [] : { destination, transfer, fields: rows.fields },
    );
    const idle = reshapings.filter(({ destination }) => !loads.some((load) => load.destination === destination));
    for (const { destination, transfer, fields } of [...continued, ...idle])
      if (destination.binding?.format === "parquet")
        await failures.collect(transfer.datasource, () => this.#alignSeries(destination, fields));
    failures.throwIfAny();
    if (loads.length === 0) return { loaded: [], isComplete: true };
    const several = this.#state.bindings !== undefined;
    // Files can outlive a state that was deleted, and must not be overwritten.
    const sequence = (this.#state.sequence || (await lastNumberIn(this.#path))) + 1;
    const draft = draftPath(this.#path, sequence);
    await rm(draft, { recursive: true, force: true });
    if (several) await mkdir(draft);

    const entries: LoadedFile[] = [];
    let state: FolderState = { ...this.#state, sequence, removed: [] };
    for (const { destination, rows, binding, replace } of loads) {
      await failures.collect(binding.datasource, async () => {
        const { format = "ndjson" } = binding;
        const { mode, selection } = rows.request;
        if (replace) state = await destination.replacedIn(state, rows);
        const file = destination.fileName(sequence, mode, format);
        const path = several ? join(draft, basename(file)) : draft;
        await writeRows(path, format, rows, destination.stagePath);
        await flush(path);
        entries.push({
          ...rows.ledgerEntry(),
          file,
          datasource: destination.datasource,
          ...(mode === "full" && { selection }),
        });
        state = destination.boundIn(state, { ...binding, format, fields: rows.fields });
      });
    }
    failures.throwIfAny();
    if (several) await flush(draft);
    await commitState(this.#path, { ...state, ledger: remembered([...entries, ...state.ledger]) });
    for (const { destination, rows } of loads) if (rows.request.mode === "init") await destination.discardStage();
    return { loaded: loads.map((load, index) => loadedInto(load, entries[index]!)), isComplete: true };
  }

  /** Readers take the types of a series from one of its files, so a column must have the same type in all. */
  async #alignSeries(series: FileSeries, fields: Field[]): Promise<void> {
    const { hasOtherTypes, rewriteParquet } = await import("./rewrite-parquet.ts");
    const newest = series.last && join(this.#path, series.last.file);
    if (newest && existsSync(newest) && !(await hasOtherTypes(newest, fields))) return;
    // The newest file comes last, so a run that was broken off goes on with this.
    for (const file of (await series.files()).filter((name) => name.endsWith(".parquet"))) {
      const path = join(this.#path, file);
      if (await hasOtherTypes(path, fields)) await this.#rewrite(path, (draft) => rewriteParquet(path, draft, fields));
    }
  }

  /** Takes the values of excluded columns out of all files. The binding forgets them last, so a run that was broken off does it again. */
  async #removeExcluded(series: FileSeries, source: DataSource): Promise<void> {
    const { binding } = series;
    const excluded = excludedAmong(binding?.fields ?? [], source);
    if (!binding || excluded.length === 0) return;
    // A row's id is a digest of its values.
    const names = [...excluded.map(({ name }) => name), ...(binding.rowIds || hasRowIds(source) ? [rowIdName] : [])];
    await series.discardStage();
    for (const folder of [this.#path, replacedFolder(this.#path)].filter(existsSync)) {
      for (const path of (await series.files(folder)).map((file) => join(folder, file)))
        await this.#rewrite(path, (draft) => copyWithout(path, draft, names));
    }
    series.binding = { ...binding, fields: binding.fields.filter((field) => !excluded.includes(field)) };
    this.#state = series.boundIn(this.#state, series.binding);
    await commitState(this.#path, this.#state);
  }

  async #rewrite(path: string, write: (draft: string) => Promise<void>): Promise<void> {
    const draft = join(ownFolder(this.#path), "rewritten");
    await write(draft);
    await flush(draft);
    await rename(draft, path);
  }
}

/** Trims the ledger. Each DataSource's last init or delta stays however old it is, since it holds the position. */
function remembered(ledger: LoadedFile[]): LoadedFile[] {
  const positioned = new Set<string | undefined>();
  return ledger.filter(({ mode, datasource }, age) => {
    const isPosition = mode !== "full" && !positioned.has(datasource);
    if (isPosition) positioned.add(datasource);
    return isPosition || age <= rememberedRequests;
  });
}
