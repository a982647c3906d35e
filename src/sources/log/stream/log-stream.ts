import { once } from "node:events";
import pg from "pg";
import { textSettings } from "../../../core/types/postgres-mapping.ts";
import { toldPid } from "../../../store/postgres/client.ts";
import { untilAborted } from "../../abortable.ts";
import { type SourceConnection, sourceFailure } from "../../connections/source-session.ts";
import type { Wakeup } from "../capture-context.ts";
import { publicationsOf } from "../catalog/publications.ts";
import { formatLsn, type Lsn, parseLsn, withoutTimeLimits } from "../source-transactions.ts";
import { frameBytes, MessageCutter, PgoutputDecoder, statusUpdate } from "./pgoutput.ts";
import { type SourceTransaction, TransactionBuffer } from "./transaction-buffer.ts";

/** The server answers every status update, and at half this time even while it is busy. */
const timeoutSeconds = 60;
const copyData = "d".charCodeAt(0);

/** A replication connection to a source. It stops reading while its buffer is full. */
export class LogStream {
  readonly #connection: SourceConnection;
  readonly #slot: string;
  readonly #client: pg.Client;
  readonly #wakeup: Wakeup;
  readonly #signal: AbortSignal;
  #buffer = new TransactionBuffer(0);
  #error: Error | undefined;
  #isConnected = false;
  #isStreaming = false;
  #unansweredSince: number | undefined;

  constructor(connection: SourceConnection, slot: string, wakeup: Wakeup, signal: AbortSignal) {
    this.#connection = connection;
    this.#slot = slot;
    this.#wakeup = wakeup;
    this.#signal = signal;
    this.#client = connection.db.newClient({ replication: "database" } as pg.ClientConfig);
    this.#client.on("error", (error) => this.#fail(error));
  }

  /** Values in the log are printed by this session, so it needs the settings of those that read the tables. */
  async connect(): Promise<void> {
    await this.#await(this.#client.connect());
    this.#isConnected = true;
    const settings = {
      ...textSettings,
      timezone: this.#connection.timeZone,
      application_name: this.#slot,
      wal_sender_timeout: `${timeoutSeconds}s`,
    };
    const statements = Object.entries(settings).map(([name, value]) => `set ${name} = ${pg.escapeLiteral(value)}`);
    await this.#await(this.#client.query([...statements, withoutTimeLimits].join(";")));
  }

  /** The process that serves the stream. */
  get pid(): number | null {
    return toldPid(this.#client);
  }

  /** Postgres first waits for the writing transactions that are open, in any database. A temporary slot ends with the connection. */
  async createSlot(temporary: boolean): Promise<Lsn> {
    const command = `CREATE_REPLICATION_SLOT ${this.#slot} ${temporary ? "TEMPORARY" : ""} LOGICAL pgoutput (SNAPSHOT 'nothing')`;
    return parseLsn((await this.#await(this.#client.query(command))).rows[0].consistent_point);
  }

  async start(position: Lsn): Promise<void> {
    const { connection } = this.#client;
    this.#buffer = new TransactionBuffer(position);
    this.#takeOverSocket();
    const { publication } = this.#connection;
    const names = (publication ? [publication] : Object.values(publicationsOf(this.#slot))).map(pg.escapeIdentifier);
    // A replication command knows no backslash escapes.
    const options = `proto_version '1', publication_names '${names.join().replaceAll("'", "''")}'`;
    const started = new Promise((resolve) => connection.once("replicationStart", resolve));
    const ended = this.#client
      .query(`START_REPLICATION SLOT ${this.#slot} LOGICAL ${formatLsn(position)} (${options})`)
      .then(() => Promise.reject(new Error("the server has shut down")));
    ended.catch((error) => this.#fail(error));
    await this.#await(Promise.race([started, ended])).catch((error) => Promise.reject(this.#error ?? error));
    this.#isStreaming = true;
  }

  /** The log is decoded here. Any other message, such as an error, still goes to the driver. */
  #takeOverSocket(): void {
    const socket = this.#client.connection.stream;
    const [toDriver] = socket.listeners("data") as ((message: Buffer) => void)[];
    const decoder = new PgoutputDecoder(this.#buffer);
    const cutter = new MessageCutter((message, isCut) => {
      if (message[0] !== copyData) return toDriver!(message);
      decoder.decode(message.subarray(frameBytes), isCut);
      this.#buffer.weigh(message.length);
    });
    socket.removeAllListeners("data").on("data", (piece: Buffer) => {
      this.#unansweredSince = undefined;
      try {
        cutter.push(piece);
      } catch (error) {
        // Thrown from here, it would end the process.
        this.#fail(error as Error);
        socket.destroy();
      }
      if (this.#buffer.isFull) socket.pause();
      if (this.#buffer.isReady) this.#wakeup.wake();
    });
  }

  /** Why the stream has ended, if it has. */
  get error(): Error | undefined {
    return this.#error;
  }

  /** Whether `take` would give anything. Throws once the connection has failed. */
  isReady(): boolean {
    if (this.#error) throw this.#error;
    return this.#buffer.isReady;
  }

  get isFull(): boolean {
    return this.#buffer.isFull;
  }

  get oldestCommit(): number | undefined {
    return this.#buffer.oldestCommit;
  }

  take(most = Number.POSITIVE_INFINITY): SourceTransaction[] {
    const transactions = this.#buffer.take(most);
    if (!this.#buffer.isFull) this.#client.connection.stream.resume();
    return transactions;
  }

  putBack(transactions: SourceTransaction[]): void {
    this.#buffer.putBack(transactions);
  }

  /** Must be called regularly, since it also tells each side that the other is alive. */
  acknowledge(stored: Lsn): void {
    if (!this.#isStreaming || this.#error) return;
    if (this.#buffer.isFull) this.#unansweredSince = undefined;
    this.#unansweredSince ??= performance.now();
    if (performance.now() - this.#unansweredSince > timeoutSeconds * 1000) {
      this.#fail(new Error(`it has been silent for ${timeoutSeconds} s`));
    }
    (this.#client.connection as unknown as { sendCopyFromChunk(chunk: Buffer): void }).sendCopyFromChunk(
      statusUpdate(stored),
    );
  }

  /** Waits a moment for the server to hang up, by when it has let go of the slot. */
  async close(): Promise<void> {
    const socket = this.#client.connection.stream;
    this.#isStreaming = false;
    if (this.#isConnected && !socket.destroyed) {
      socket.removeAllListeners("data").end().resume();
      await once(socket, "close", { signal: AbortSignal.timeout(1000) }).catch(() => {});
    }
    socket.destroy();
  }

  #fail(error: Error): void {
    this.#error ??= sourceFailure(this.#connection, "stopped sending its log", error);
    this.#wakeup.wake();
  }

  async #await<Result>(work: Promise<Result>): Promise<Result> {
    try {
      return await untilAborted(work, this.#signal);
    } catch (error) {
      throw this.#signal.aborted ? error : sourceFailure(this.#connection, "cannot send its log", error as Error);
    }
  }
}
