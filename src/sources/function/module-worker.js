// The thread in which a module runs. It is JavaScript because Node loads it by its path, from the sources as from the build.
import { parentPort, workerData } from "node:worker_threads";

/** @import { ExtractorCall, ExtractorModule } from "./define-extractor.ts" */
/** @import { FromModule, Question, ToModule } from "./module-messages.ts" */

const port = /** @type {import("node:worker_threads").MessagePort} */ (parentPort);
/** A package crosses in pieces, since the service's thread can do nothing else while it takes one in. */
const rowsPerPiece = 2000;
const stopped = new AbortController();
/** @type {Map<number, PromiseWithResolvers<any>["resolve"][]>} */
const awaited = new Map();
let questions = 0;
/** @type {ExtractorModule} */
let module;
/** @type {AsyncGenerator<unknown> | undefined} */
let packages;

/** @param {FromModule} message */
const send = (message) => port.postMessage(message);

/** @param {Question} question @returns {Promise<any>} */
function ask(question) {
  return new Promise((resolve, reject) => {
    send({ type: "question", id: ++questions, question });
    awaited.set(questions, [resolve, reject]);
  });
}

/** @param {string} sql @param {unknown[]} parameters @returns {AsyncGenerator<any[]>} */
async function* queryInPackages(sql, parameters = []) {
  const cursor = await ask({ to: "open", sql, parameters });
  for (let rows = await ask({ to: "fetch", cursor }); rows; rows = await ask({ to: "fetch", cursor })) yield rows;
}

/** @param {Extract<ToModule, { type: "start" }>["call"]} given */
async function* extract(given) {
  /** @type {(level: keyof ExtractorCall["log"]) => (message: string) => void} */
  const write = (level) => (message) => send({ type: "log", level, message: String(message) });
  const yielded = module.extract({
    ...given,
    signal: stopped.signal,
    log: { info: write("info"), warning: write("warning"), error: write("error") },
    connection: {
      packages: queryInPackages,
      where: (expressions) => ask({ to: "where", expressions }),
      async query(sql, parameters) {
        const all = [];
        for await (const rows of queryInPackages(sql, parameters)) all.push(rows);
        return all.flat();
      },
    },
  });
  if (yielded instanceof Promise) {
    await yielded;
    throw new Error("extract must yield its packages. Write it as async *extract(call) { yield rows; }");
  }
  yield* yielded;
}

/** @param {unknown} value */
function plainValue(value) {
  if (typeof value === "bigint") return String(value);
  if (value instanceof Date) return value.toISOString();
  return value instanceof Uint8Array ? Buffer.from(value).toString("hex") : value;
}

async function sendPackage() {
  const { done, value: rows } = await /** @type {AsyncGenerator<unknown>} */ (packages).next();
  if (done) return send({ type: "end" });
  if (!Array.isArray(rows)) throw new Error("extract must yield arrays of rows. For one row, yield [row]");
  for (let at = 0; at === 0 || at < rows.length; at += rowsPerPiece) {
    const piece = rows.slice(at, at + rowsPerPiece).map((row) => {
      if (typeof row !== "object" || row === null || Array.isArray(row)) return null;
      const plain = { ...row };
      for (const name in plain) plain[name] = plainValue(plain[name]);
      return plain;
    });
    send({ type: "rows", rows: piece, endsPackage: at + rowsPerPiece >= rows.length });
  }
}

/** @param {ToModule} message */
async function receive(message) {
  switch (message.type) {
    case "start":
      packages = extract(message.call);
      return;
    case "next":
      return sendPackage();
    case "answer": {
      const [resolve, reject] = awaited.get(message.id) ?? [];
      awaited.delete(message.id);
      return message.error === undefined ? resolve?.(message.value) : reject?.(new Error(message.error));
    }
    case "stop":
      stopped.abort();
      await packages?.return(undefined);
      process.exit();
  }
}

/** @param {unknown} error */
function fail(error) {
  const stack = error instanceof Error ? error.stack : undefined;
  send({ type: "failed", message: error instanceof Error ? error.message : String(error), stack });
}

process.on("uncaughtException", fail);
port.on("message", (message) => receive(message).catch(fail));
module = (await import(workerData)).default;
if (typeof module?.extract !== "function") {
  throw new Error("its default export must be defineExtractor({ async *extract(call) { ... } })");
}
send({ type: "loaded", fields: module.fields, connection: module.connection });
