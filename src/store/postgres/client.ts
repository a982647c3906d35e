import pg from "pg";

/** The values of target_session_attrs that some servers do not meet. */
export const sessionKinds = ["read-write", "read-only", "primary", "standby"] as const;

export interface ConnectionConfig extends pg.ClientConfig {
  sessionKind?: (typeof sessionKinds)[number] | undefined;
  /** No password is sent to a server that does not bind it to the TLS connection. */
  needsChannelBinding?: boolean;
  /** What to try if the server refuses a connection with `ssl`. */
  secondSsl?: pg.ClientConfig["ssl"];
}

type Callback = (error: Error | null, client?: pg.Client) => void;

/** A client that keeps to libpq's parameters. It can try a second way to connect, as sslmode `prefer` and `allow` ask. */
export class PostgresClient extends pg.Client {
  /** The server's latest value of each setting that it reports by itself. */
  readonly reported = new Map<string, string>();
  readonly #config: ConnectionConfig;
  #isUnbound = false;

  constructor(config: ConnectionConfig = {}) {
    super(config);
    this.#config = config;
    // A lost connection is also an event, and an unheard one ends the process. Its statement reports it.
    this.on("error", () => {});
  }

  override connect(): Promise<pg.Client>;
  override connect(callback: (error: Error) => void): void;
  override connect(callback?: (error: Error) => void): Promise<pg.Client> | undefined {
    if (!callback)
      return new Promise((resolve, reject) => this.connect((error) => (error ? reject(error) : resolve(this))));
    const { secondSsl, keepAlive, keepAliveInitialDelayMillis } = this.#config;
    this.#attempt((error) => {
      if (!error || secondSsl === undefined || !refusesThisWay(error)) return (callback as Callback)(error, this);
      this.connection
        .removeAllListeners()
        .on("error", () => {})
        .stream.destroy();
      // pg lets a client connect only once, and a pool cannot swap its client. So this one is made as new.
      const { connection, ssl } = new pg.Client({ ssl: secondSsl, keepAlive, keepAliveInitialDelayMillis });
      Object.assign(this, { connection, ssl, _connecting: false, _connectionError: false });
      this.#attempt(callback as Callback);
    });
  }

  #attempt(callback: Callback): void {
    this.connection.on("parameterStatus", ({ parameterName, parameterValue }) =>
      this.reported.set(parameterName, parameterValue),
    );
    if (this.#config.needsChannelBinding) this.#requireChannelBinding();
    super.connect((error: Error | null) => {
      const refusal = error ? undefined : this.#refusal();
      if (refusal) void this.end();
      callback(error ?? refusal ?? null, this);
    });
  }

  #requireChannelBinding(): void {
    const { connection } = this;
    let isBound = false;
    const refuse = (): void =>
      void connection.stream.destroy(new Error("channel_binding=require, but the server does not offer it"));
    connection.on("authenticationSASL", ({ mechanisms }: { mechanisms: string[] }) => {
      if (!this.ssl || !mechanisms.includes("SCRAM-SHA-256-PLUS")) refuse();
    });
    connection.on("authenticationSASLFinal", () => (isBound = true));
    connection.on("authenticationCleartextPassword", refuse).on("authenticationMD5Password", refuse);
    connection.on("authenticationOk", () => (this.#isUnbound = !isBound));
  }

  /** Why a session that the server has granted will not do. */
  #refusal(): Error | undefined {
    if (this.#isUnbound) return new Error("channel_binding=require, but the server has asked for no password");
    const { sessionKind } = this.#config;
    const kinds = [
      isReadOnly(this) ? "read-only" : "read-write",
      this.reported.get("in_hot_standby") === "on" ? "standby" : "primary",
    ];
    if (!sessionKind || kinds.includes(sessionKind)) return undefined;
    return new Error(`target_session_attrs=${sessionKind}, but the server is a ${kinds.join(" ")}`);
  }
}

/** The server has no TLS, the handshake failed, or pg_hba.conf has no line for a connection of this kind. */
function refusesThisWay(error: NodeJS.ErrnoException): boolean {
  if (error instanceof pg.DatabaseError) return error.code === "28000";
  return /SSL|TLS|certificate/i.test(error.message);
}

export const readOnlyState = "25006";

/**
 * A session that began on a standby or on a read-only database stays read-only after a failover is over. So the pool
 * drops one that has refused a write. If it `writes`, it also drops those that the server reports as read-only.
 */
export function createPool(connection: ConnectionConfig, options: pg.PoolConfig, writes: boolean): pg.Pool {
  const pool = new pg.Pool({
    ...options,
    Client: class extends PostgresClient {
      constructor() {
        super(connection);
      }
    },
  });
  const refused = new WeakSet<pg.ClientBase>();
  pool.on("connect", (client) => {
    client.connection.on("errorMessage", ({ code }) => code === readOnlyState && refused.add(client));
  });
  pool.on("release", (_error, client) => {
    if (refused.has(client) || (writes && isReadOnly(client as unknown as PostgresClient))) void client.end();
  });
  return pool;
}

function isReadOnly({ reported }: PostgresClient): boolean {
  return reported.get("default_transaction_read_only") === "on" || reported.get("in_hot_standby") === "on";
}

/** The process id that the server gave when the connection was made. A pooler such as PgBouncer makes one up. */
export function toldPid(client: pg.ClientBase): number | null {
  return (client as unknown as { processID: number | null }).processID;
}
