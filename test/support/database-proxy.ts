import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import pg from "pg";

type ProxyState = "up" | "down" | "silent";

/** Stands between the service and its test database, so that a test can take the database away. */
export async function startDatabaseProxy(databaseUrl: string) {
  const { host, port, user, password, database } = new pg.Client(databaseUrl);
  const sockets = new Set<Socket>();
  let state: ProxyState = "up";

  let cut: { statement: string; bytes: number } | undefined;

  const forward = (from: Socket, to: Socket, pass: (bytes: Buffer) => unknown) => {
    sockets.add(from);
    from.on("data", (bytes) => state === "up" && pass(bytes));
    from.on("error", () => {});
    from.on("close", () => {
      sockets.delete(from);
      to.destroy();
    });
  };
  const server = createServer({ noDelay: true }, (client) => {
    if (state === "down") return void client.destroy();
    const upstream = host.startsWith("/")
      ? connect(`${host}/.s.PGSQL.${port}`)
      : connect({ host, port, noDelay: true });
    let left = Infinity;
    forward(client, upstream, (bytes) => {
      if (cut && bytes.includes(cut.statement)) [left, cut] = [cut.bytes, undefined];
      upstream.write(bytes);
    });
    forward(upstream, client, (bytes) => {
      if (bytes.length < left) client.write(bytes);
      else if (left >= 0) client.end(bytes.subarray(0, left));
      left -= bytes.length;
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const login = [user, password ?? ""].map((part) => encodeURIComponent(part!)).join(":");
  const set = (next: ProxyState) => {
    state = next;
    if (next !== "silent") for (const socket of sockets) socket.destroy();
  };
  return {
    // The proxy must be able to read the statements.
    url: `postgresql://${login}@127.0.0.1:${(server.address() as AddressInfo).port}/${database}?sslmode=disable`,
    /** "down" breaks connections, like a server that stopped. "silent" swallows them, like a cut cable. */
    set,
    /** The server runs the next statement that holds this text, but its answer breaks off after so many bytes. */
    cutAnswer(statement: string, bytes: number) {
      cut = { statement, bytes };
    },
    async close() {
      set("down");
      await once(server.close(), "close");
    },
  };
}
