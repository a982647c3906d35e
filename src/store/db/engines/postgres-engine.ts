import { chown } from "node:fs/promises";
import { join } from "node:path";
import pg from "pg";
import { PostgresClient } from "../../postgres/client.ts";
import {
  clusterPath,
  createCluster,
  type DatabaseAccess,
  defaultPoolSize,
  type EmbeddedServer,
  recordedMajor,
  type Site,
  socketConnection,
  socketPort,
} from "./engine.ts";
import { findInstallation, findServerAccount, oldestMajor } from "./postgres-installation.ts";
import { type Launch, launch, superviseServer } from "./postgres-process.ts";

const superuser = "odp";

/** Durability stays at Postgres's defaults, which are the full ones. */
const settings = {
  listen_addresses: "",
  port: socketPort,
  max_connections: 200,
  shared_buffers: "256MB",
  work_mem: "16MB",
  max_wal_size: "2GB",
  // Its databases can be sources under the delta method "log". Each such connection takes a slot and a sender.
  wal_level: "logical",
  max_replication_slots: 40,
  max_wal_senders: 40,
  // Every statement here is short or bound by I/O, so compiling one only delays it.
  jit: "off",
  timezone: "UTC",
  // Failed statements can quote row values.
  log_min_messages: "log",
  log_min_error_statement: "panic",
};

/** A private cluster, run from the machine's own Postgres binaries. Only its closed socket folder leads to it. */
export async function startPostgres({ folder, socketFolder, ephemeral }: Site): Promise<EmbeddedServer> {
  const cluster = clusterPath(folder, "postgres");
  const major = await recordedMajor(cluster);
  const installation = await findInstallation(major);
  if (!installation) {
    throw new Error(
      major === undefined
        ? `No Postgres server of version ${oldestMajor} or later is installed. Install one, or set DATABASE_URL.`
        : `${folder} was made by Postgres ${major}, which is not installed. Install it, or choose another --data-dir.`,
    );
  }
  const account = await findServerAccount();
  if (account) await chown(socketFolder, account.uid, account.gid);
  const place = { cluster, socketFolder, account };

  if (major === undefined) {
    const program = join(installation.binFolder, "initdb");
    await createCluster(cluster, (draft) => initialize({ ...place, program, cluster: draft }, ephemeral));
  }
  const connection = socketConnection(socketFolder, superuser, "postgres");
  const options = Object.entries(settings).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  const program = join(installation.binFolder, "postgres");
  const stop = await superviseServer(
    { ...place, program, args: (data, sockets) => ["-D", data, "-k", sockets, ...options] },
    connection,
  );
  return {
    connection,
    poolSize: defaultPoolSize,
    description: `private Postgres ${installation.major}`,
    brandNew: major === undefined,
    openSibling: (name) => openSibling(connection, socketFolder, name),
    stop,
  };
}

async function initialize(place: Omit<Launch, "args">, ephemeral: boolean): Promise<void> {
  if (place.account) await chown(place.cluster, place.account.uid, place.account.gid);
  const options = ["--auth=trust", "--encoding=UTF8", "--locale=C", ...(ephemeral ? ["--no-sync"] : [])];
  const { succeeded, log } = await launch({ ...place, args: (data) => ["-D", data, "-U", superuser, ...options] })
    .ended;
  if (!succeeded) throw new Error(`Postgres could not create a cluster in ${place.cluster}:\n${log}`);
}

async function openSibling(connection: pg.ClientConfig, socketFolder: string, name: string): Promise<DatabaseAccess> {
  const client = new PostgresClient(connection);
  await client.connect();
  try {
    const identifier = pg.escapeIdentifier(name);
    const lacks = async (query: string): Promise<boolean> => (await client.query(query, [name])).rowCount === 0;
    if (await lacks("select from pg_roles where rolname = $1")) await client.query(`create role ${identifier} login`);
    await client.query(`alter role ${identifier} replication`);
    const brandNew = await lacks("select from pg_database where datname = $1");
    if (brandNew) {
      await client.query("revoke connect on database postgres from public");
      await client.query(`create database ${identifier} owner ${identifier}`);
    }
    return { connection: socketConnection(socketFolder, name, name), poolSize: defaultPoolSize, brandNew };
  } finally {
    await client.end();
  }
}
