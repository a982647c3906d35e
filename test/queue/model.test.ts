import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { brief, defineOrders } from "../support/orders.ts";
import { useProvider } from "../support/provider.ts";

const api = useProvider();

const row = fc.record({
  ID: fc.constantFrom("A", "B", "C", "D"),
  REGION: fc.constantFrom("EU", "US", undefined),
  AMOUNT: fc.constantFrom(0, 1, -2, 5, undefined),
  ODQ_CHANGEMODE: fc.constantFrom("", "", "", "", "D"),
});
const who = fc.nat(2);
const step = fc.oneof(
  { weight: 5, arbitrary: fc.record({ do: fc.constant("post"), rows: fc.array(row, { minLength: 1, maxLength: 3 }) }) },
  {
    weight: 6,
    arbitrary: fc.record({ do: fc.constantFrom("pull", "pull", "open", "fetch", "confirm", "cancel"), who }),
  },
  { weight: 2, arbitrary: fc.record({ do: fc.constant("rewind"), who, back: fc.nat(2) }) },
  { weight: 1, arbitrary: fc.record({ do: fc.constant("reorganize") }) },
);

const show = (image, { ID, REGION, AMOUNT }, amount = AMOUNT) =>
  `${image} ${ID} ${REGION} ${(amount + 0 || 0).toFixed(2)}`;

/** The table of delta processes, written out once more. */
function imagesOf(process, before, after) {
  if (!before && !after) return [];
  if (process === "ADD") {
    if (before && after?.REGION === before.REGION) return [show("U/0", after, after.AMOUNT - before.AMOUNT)];
    return [...(before ? [show("U/0", before, -before.AMOUNT)] : []), ...(after ? [show("U/0", after)] : [])];
  }
  if (!before) return [show("C/1", after)];
  if (process === "ABR")
    return after ? [show("U/-1", before, -before.AMOUNT), show("U/1", after)] : [show("D/-1", before, -before.AMOUNT)];
  return [after ? show("U/1", after) : show("D/-1", { ID: before.ID, REGION: "", AMOUNT: 0 })];
}

/** A queue as a plain list, and what each call must do to it. */
class Model {
  state = new Map();
  log = [];
  tail = 0;
  subscribers = [];

  constructor(process, name) {
    Object.assign(this, { process, name });
  }

  async post({ rows }) {
    const [state, changes] = [new Map(this.state), []];
    let refused = false;
    for (const { ID, REGION, AMOUNT, ODQ_CHANGEMODE } of rows) {
      const before = state.get(ID);
      const after = ODQ_CHANGEMODE
        ? undefined
        : { ID, REGION: REGION ?? before?.REGION ?? "", AMOUNT: AMOUNT ?? before?.AMOUNT ?? 0 };
      const changed = JSON.stringify(before) !== JSON.stringify(after);
      refused ||=
        (!after && ["AIM", "NEWD"].includes(this.process)) || (this.process === "NEWD" && !!before && changed);
      if (changed) changes.push([before, after]);
      if (after) state.set(ID, after);
      else state.delete(ID);
    }
    expect((await api.call("POST", `/v1/datasources/${this.name}/changes`, rows)).status).toBe(refused ? 422 : 200);
    if (refused) return;
    this.state = state;
    if (this.subscribers.length > 0) this.log.push(...changes);
  }

  /** The first takes everything, the second a selection, and the third starts without data. */
  async subscriber(who) {
    const [field, low] = this.process === "AIM" ? ["ID", "A"] : ["REGION", "EU"];
    this.subscribers[who] ??= {
      real: await api.subscribe(this.name, {
        process: `P${who}`,
        initialData: who < 2,
        selection: who === 1 ? [{ field, low }] : [],
      }),
      sees: (row) => (row && (who !== 1 || row[field] === low) ? row : undefined),
      initialized: who === 2,
      pointer: this.log.length,
      confirmed: [],
    };
    return this.subscribers[who];
  }

  async open({ who }) {
    const subscriber = await this.subscriber(who);
    const { sees, pointer, initialized } = subscriber;
    const real = await api.open(subscriber.real, { packageSize: 2 });
    if (subscriber.open) return expect(real.id).toBe(subscriber.open.real.id);
    const rows = initialized
      ? this.log.slice(pointer).flatMap(([before, after]) => imagesOf(this.process, sees(before), sees(after)))
      : [...this.state.values()]
          .filter(sees)
          .map((row) => show("C/1", row))
          .sort();
    const expected = { mode: initialized ? "delta" : "init", from: initialized ? pointer : 0, to: this.log.length };
    expect(real).toMatchObject({ ...expected, rows: rows.length, status: rows.length > 0 ? "ready" : "confirmed" });
    subscriber.open = { real, rows, ...expected };
    if (rows.length === 0) this.close(subscriber);
  }

  async fetch({ who }) {
    const { open } = await this.subscriber(who);
    if (!open) return;
    const numbers = Array.from({ length: open.real.packages }, (_, index) => index + 1);
    const packages = await Promise.all(numbers.map((number) => api.get(`${open.real.links.self}/packages/${number}`)));
    expect(brief(packages.flatMap(({ rows }) => rows))).toEqual(open.rows);
    open.fetched = true;
  }

  async confirm({ who }) {
    const subscriber = await this.subscriber(who);
    if (!subscriber.open) return;
    expect((await api.call("POST", subscriber.open.real.links.confirm)).status).toBe(
      subscriber.open.fetched ? 200 : 409,
    );
    if (subscriber.open.fetched) this.close(subscriber);
  }

  close(subscriber) {
    subscriber.confirmed.push(subscriber.open);
    Object.assign(subscriber, { pointer: subscriber.open.to, initialized: true, open: undefined });
  }

  async pull(step) {
    await this.open(step);
    await this.fetch(step);
    await this.confirm(step);
  }

  async cancel({ who }) {
    const subscriber = await this.subscriber(who);
    if (subscriber.open) await api.ok("POST", subscriber.open.real.links.cancel);
    subscriber.open = undefined;
  }

  async rewind({ who, back }) {
    const subscriber = await this.subscriber(who);
    const target = subscriber.confirmed.at(-1 - back);
    if (!target) return;
    const gone = target.mode === "init" ? target.expired : target.from < this.tail;
    expect((await api.call("POST", `${subscriber.real.links.self}/rewind`, { request: target.real.id })).status).toBe(
      gone ? 410 : 200,
    );
    if (gone) return;
    subscriber.confirmed.splice(-1 - back);
    Object.assign(
      subscriber,
      { open: undefined },
      target.mode === "init" ? { initialized: false } : { pointer: target.from },
    );
  }

  async reorganize() {
    const present = this.subscribers.filter(Boolean);
    const tail = Math.min(this.log.length, ...present.map(({ pointer }) => pointer));
    const { deletedRows, snapshotRows } = await api.reorganize({ recoveryHours: 0 });
    expect(deletedRows - snapshotRows).toBe(tail - this.tail);
    this.tail = tail;
    for (const request of present.flatMap(({ confirmed }) => confirmed)) request.expired = true;
  }
}

describe("random calls give what a simple model gives", () => {
  it.each(["AIMD", "AIM", "ABR", "ADD", "NEWD"])("under %s", async (deltaProcess) => {
    const property = fc.asyncProperty(fc.array(step, { minLength: 25, maxLength: 45 }), async (steps) => {
      const model = new Model(deltaProcess, await defineOrders(api, { deltaProcess }));
      try {
        for (const step of steps) await model[step.do](step);
        for (const who of [0, 1, 2, 0, 1, 2]) await model.pull({ who });
      } finally {
        await api.ok("DELETE", `/v1/datasources/${model.name}?force=true`);
      }
    });
    await fc.assert(property, {
      seed: 20270104 + deltaProcess.charCodeAt(1),
      numRuns: Number(process.env.MODEL_RUNS ?? 4),
      endOnFailure: true,
    });
  });
});
