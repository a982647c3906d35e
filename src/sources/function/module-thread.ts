import { once } from "node:events";
import inspector from "node:inspector";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { OdpError } from "../../model/errors.ts";
import { extractorDefaults, type FunctionSource } from "../../model/extractor-sources.ts";
import type { ReadContext } from "../extractor.ts";
import { untilAborted } from "../until-aborted.ts";
import type { FromModule, Loaded, Question, Reply, ToModule } from "./module-messages.ts";

/** What a module gets for its `finally` blocks. */
const graceMilliseconds = 500;
const leastLoadingSeconds = 10;

/**
 * A module in a thread of its own, loaded anew for each extraction. An endless loop, a stray exception or
 * process.exit then ends only that extraction, and an edited module counts from the next one.
 */
export class ModuleThread {
  /** Answers the module's questions. */
  answer: (question: Question) => Promise<unknown> = async () => undefined;
  readonly #worker: Worker;
  readonly #spec: FunctionSource;
  readonly #context: ReadContext;
  readonly #replies: Reply[] = [];
  readonly #ended = new AbortController();
  readonly #exited: Promise<unknown>;
  #wake: (() => void) | undefined;

  constructor(module: URL, spec: FunctionSource, context: ReadContext) {
    this.#spec = spec;
    this.#context = context;
    this.#worker = new Worker(new URL("./module-worker.js", import.meta.url), {
      workerData: module.href,
      name: spec.name,
    });
    this.#worker.on("message", (message) => this.#receive(message, module));
    this.#worker.on("error", (error) => this.#fail(`failed: ${error?.message ?? error}`));
    this.#worker.on("exit", () => this.#fail("ended its thread before it had finished"));
    this.#exited = once(this.#worker, "exit").catch(() => {});
  }

  send(message: ToModule): void {
    this.#worker.postMessage(message);
  }

  /** Starting a thread takes a while on a busy machine, which is no fault of a module with a short timeout. */
  async loaded(): Promise<Loaded> {
    return (await this.reply(leastLoadingSeconds)) as Loaded;
  }

  async reply(leastSeconds = 0): Promise<Reply> {
    const timeoutSeconds = Math.max(this.#spec.timeoutSeconds ?? extractorDefaults.timeoutSeconds, leastSeconds);
    const hung = (): void =>
      this.#fail(`gave no package in ${timeoutSeconds} s. If it needs longer, raise "timeoutSeconds"`);
    // Whoever steps through a module takes their time.
    const timer = inspector.url() ? undefined : setTimeout(hung, timeoutSeconds * 1000);
    try {
      while (this.#replies.length === 0) {
        this.#ended.signal.throwIfAborted();
        await untilAborted(new Promise<void>((resolve) => (this.#wake = resolve)), this.#context.signal);
      }
      return this.#replies.shift()!;
    } finally {
      clearTimeout(timer);
    }
  }

  async stop(): Promise<void> {
    this.#ended.abort();
    this.send({ type: "stop" });
    await untilAborted(this.#exited, AbortSignal.timeout(graceMilliseconds)).catch(() => void this.#worker.terminate());
  }

  #receive(message: FromModule, module: URL): void {
    if (message.type === "log") this.#context.log(message.level, message.message);
    else if (message.type === "failed") this.#fail(`failed: ${message.message}`, placeIn(message.stack, module));
    else if (message.type === "question") {
      const { id, question } = message;
      this.answer(question).then(
        (value) => this.send({ type: "answer", id, value }),
        (error) => this.send({ type: "answer", id, error: error.message }),
      );
    } else if (!this.#ended.signal.aborted) {
      this.#replies.push(message);
      this.#wake?.();
    }
  }

  #fail(what: string, place = ""): void {
    if (this.#ended.signal.aborted) return;
    const detail = `The extractor ${this.#spec.name} ${what.replace(/\.$/, "")}${place}.`;
    this.#context.log("error", detail);
    this.#ended.abort(new OdpError("extraction-failed", detail));
    this.#wake?.();
  }
}

/** The line in the module, without the folder, which is no subscriber's business. */
function placeIn(stack: string | undefined, module: URL): string {
  const path = fileURLToPath(module);
  const frame = stack?.split("\n").find((line) => line.includes(`${module.href}:`) || line.includes(`${path}:`));
  const line = frame && /:(\d+):\d+\)?$/.exec(frame)?.[1];
  return line ? ` (${basename(path)}, line ${line})` : "";
}
