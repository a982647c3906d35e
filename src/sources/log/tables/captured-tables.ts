import pLimit from "p-limit";
import type { DataSource } from "../../../core/model/datasource.ts";
import { hasRowIds } from "../../../core/model/source-settings.ts";
import { inSession } from "../../connections/source-session.ts";
import type { CaptureContext } from "../capture-context.ts";
import { inspectTables } from "../catalog/inspect-tables.ts";
import { membershipIn, type Publications } from "../catalog/publications.ts";
import { effectOf, olderColumns, shapeAfter } from "../catalog/table-shape.ts";
import { blameFor, isRedefinition, Outdated } from "../error-policy.ts";
import { withFill } from "../read/fill-defaults.ts";
import { restartRead } from "../read/read-progress.ts";
import { ChangeReader } from "../write/change-reader.ts";
import { CapturedTable, definitionDigest, describeAnew } from "./captured-table.ts";
import { takesChanges } from "./table-state.ts";
import { newTable, noteBehind, readStoredTables, type Wishes } from "./table-store.ts";
import { TableWorkers } from "./table-workers.ts";

const describedAtOnce = 4;

/** The log sources of one connection, kept in step with the definitions and with the source's catalog. */
export class CapturedTables {
  all: CapturedTable[] = [];
  readonly #context: CaptureContext;
  readonly #workers: TableWorkers;

  constructor(context: CaptureContext, publications: Publications) {
    this.#context = context;
    this.#workers = new TableWorkers(context, publications);
  }

  /** Call it between two commits of the log. Afterwards each table that takes changes is described as it is now. */
  async update(current: DataSource[], wishes: Map<number, Wishes>): Promise<void> {
    const { sources, connection, capture, signal } = this.#context;
    await this.#adopt(current);
    const taking = this.all.filter(({ state }) => takesChanges(state));
    const described = taking.filter(({ reader }) => reader);
    const names = described.map(({ description }) => description.table);
    const inspections = await inSession(connection, "read", signal, (session) => inspectTables(session, names));
    const changed = taking.filter(({ reader }) => !reader);
    for (const [place, table] of described.entries()) {
      const { shape, membership, coverage } = table.stored;
      const inspection = inspections[place];
      if (inspection?.structure !== shape!.structure || membershipIn(inspection, capture.slot, coverage) !== membership)
        changed.push(table);
      else table.writes = inspection.writes;
    }
    const limit = pLimit(describedAtOnce);
    const outcomes = await Promise.allSettled(changed.map((table) => limit(() => this.#follow(table))));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;

    const behind = taking.filter(
      (table) => table.state.name === "live" && table.unloggedWrites !== table.stored.writes,
    );
    const ids = behind.map(({ source }) => source.id);
    if (ids.length > 0) await noteBehind(sources.db.sql, ids);
    for (const table of this.all) {
      Object.assign(table, wishes.get(table.source.id));
      this.#workers.start(table);
    }
  }

  /** For a table whose changes can no longer be taken from the log. They are skipped, and a read finds their effect. */
  async startAfresh(table: CapturedTable): Promise<void> {
    await this.#workers.stop(table);
    this.#context.sources.log.info(
      { datasource: table.source.name },
      "the log does not tell all of a table, so it is healed",
    );
    const name = table.state.name === "failed" ? "failed" : "preparing";
    await table.save(this.#context, async () => ({ state: { name } }));
    this.#workers.start(table);
  }

  stop(): Promise<unknown> {
    return Promise.all(this.all.map((table) => this.#workers.stop(table)));
  }

  async #adopt(current: DataSource[]): Promise<void> {
    const wanted = new Map(current.map((source) => [source.id, source]));
    // A worker that has just let the fields follow their columns is ahead of the list.
    const isKept = ({ source }: CapturedTable): boolean =>
      source.version >= (wanted.get(source.id)?.version ?? Infinity);
    for (const table of this.all) if (!isKept(table)) await this.#workers.stop(table);
    const kept = this.all.filter(isKept);
    for (const { source } of kept) wanted.delete(source.id);
    const stored =
      wanted.size > 0 ? await readStoredTables(this.#context.sources.db.sql, [...wanted.keys()]) : undefined;
    const added = [...wanted.values()].map(
      (source) => new CapturedTable(source, stored!.get(source.id) ?? newTable(source)),
    );
    this.all = [...kept, ...added];
  }

  /** Takes a table from its stored shape to its present one, and reads rows only if the catalog cannot tell the effect. */
  async #follow(table: CapturedTable): Promise<void> {
    await this.#workers.stop(table);
    table.endPause();
    try {
      await this.#reshape(table);
    } catch (error) {
      this.#context.signal.throwIfAborted();
      table.reader = undefined;
      const blame = blameFor(error);
      if (blame === "capture" || isRedefinition(error)) throw error;
      if (blame === "table") await table.fail(this.#context, error, [], table.stored.answered);
      else await this.startAfresh(table);
    }
  }

  async #reshape(table: CapturedTable): Promise<void> {
    const context = this.#context;
    const { state, membership } = table.stored;
    const earlier = shapeAfter(table.stored.shape!, context.stored.position);
    const hasFollowed = definitionDigest(table.source) === earlier.definition;
    const { description, shape } = await describeAnew(context, table);
    const { coverage, inspection, columns, parts } = description;
    if (membershipIn(inspection, context.capture.slot, coverage) !== membership) throw new Outdated();
    if (hasFollowed && shape.structure === earlier.structure && shape.definition === earlier.definition) {
      table.reader = new ChangeReader(table.source, description, earlier);
      return;
    }

    shape.older = olderColumns(earlier);
    const effect = effectOf(earlier, shape, {
      hasFollowed,
      hasPartitions: parts.length > 1,
      hasRowIds: hasRowIds(table.source.definition),
      generated: columns.filter(({ generation }) => generation).map(({ number }) => number),
    });
    if (effect.needs === "fresh-start") throw new Outdated();
    shape.defaults = { ...earlier.defaults, ...(effect.needs === "defaults" && effect.added) };
    const reader = new ChangeReader(table.source, description, shape);
    await table.save(context, async ({ trx }) => {
      if (effect.needs === "read") return { shape, coverage, ...(await restartRead(trx, table.source, "reading")) };
      return { shape, state: withFill(state, table.source, reader, effect.added) };
    });
    table.reader = reader;
  }
}
