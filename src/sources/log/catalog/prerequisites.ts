import { sql } from "kysely";
import type pg from "pg";
import { OdpError } from "../../../core/model/errors.ts";
import { firstUserOid } from "../../connections/forbidden-reads.ts";
import type { SourceConnection, SourceSession } from "../../connections/source-session.ts";
import { requirePublication, withoutOwning } from "../../table/given-publication.ts";

interface Server {
  isPglite: boolean;
  isStandby: boolean;
  version: number;
  walLevel: string;
  role: string;
  database: string;
  mayReplicate: boolean;
  mayPublish: boolean;
  /** The role by which a managed service is known. */
  service: keyof typeof managedServices | null;
  standbys: string;
  pid: number;
  slots: number;
  senders: number;
  hasFreeSlot: boolean;
  /** The roles that own tables which this one may read, but not publish. */
  owners: string[];
}

/** These do not allow ALTER SYSTEM. By a role that each has, the way to logical decoding and to other settings. */
const managedServices = {
  rds_replication: {
    logical: "set rds.logical_replication = 1 in the parameter group, and reboot the instance",
    place: "the parameter group",
  },
  alloydbsuperuser: { logical: "set the database flag alloydb.logical_decoding to on", place: "the database flags" },
  cloudsqlsuperuser: { logical: "set the database flag cloudsql.logical_decoding to on", place: "the database flags" },
  azure_pg_admin: {
    logical: "set the server parameter wal_level to logical, and restart the server",
    place: "the server parameters",
  },
  neon_superuser: { logical: "enable logical replication in the project's settings", place: "the project's settings" },
};

const alternative = 'Or use the method "trigger" or "compare", which need no log.';

/** Refuses a source whose log cannot be read, and says what to run. `slot` is the one that the connection has already. */
export async function requireLogicalDecoding(session: SourceSession, slot: string | undefined): Promise<void> {
  const server = (await session.row(sql<Server>`
    select version() ilike '%emscripten%' as "isPglite", pg_is_in_recovery() as "isStandby",
           current_setting('server_version_num')::integer / 10000 as version, current_setting('wal_level') as "walLevel",
           quote_ident(current_user) as role, quote_ident(current_database()) as database,
           rolsuper or rolreplication or coalesce(pg_has_role(to_regrole('rds_replication')::oid, 'member'), false) as "mayReplicate",
           has_database_privilege(current_database(), 'create') as "mayPublish", pg_backend_pid() as pid,
           (select name from unnest(${Object.keys(managedServices)}::text[]) as name where to_regrole(name) is not null limit 1) as service,
           current_setting('synchronous_standby_names') as standbys,
           array(select distinct relowner::regrole::text from pg_class where oid >= ${sql.lit(firstUserOid)} and relkind in ('r', 'p')
                 and not pg_has_role(relowner, 'usage') and has_any_column_privilege(oid, 'select') order by 1 limit 5) as owners,
           slots, current_setting('max_wal_senders')::integer as senders,
           slots > (select count(*) from pg_replication_slots where slot_name is distinct from ${slot ?? null}) as "hasFreeSlot"
    from pg_roles, cast(current_setting('max_replication_slots') as integer) as slots where rolname = current_user`))!;
  const { connection } = session;
  // A pooler makes up the process id that it tells its clients. Some pass a replication connection on all the same.
  const isPooled = !server.isPglite && server.pid !== session.toldPid;
  const lacksRights = !server.mayPublish && !connection.publication;
  const problem =
    obstacleOf(server) ?? remediesFor(server, lacksRights) ?? (isPooled ? await poolerObstacle(connection) : undefined);
  if (problem) throw refusal(connection, problem);
  refuseAsStandby(connection, server.standbys, slot);
  if (connection.publication) await requirePublication(session);
}

function refusal({ name }: SourceConnection, problem: string): OdpError {
  return new OdpError("invalid-definition", `The connection ${name} ${problem} ${alternative}`);
}

/** The stream has its slot's name. As a synchronous standby, it would hold up every commit until we have stored it. */
export function refuseAsStandby(connection: SourceConnection, standbys: string, slot: string | undefined): void {
  const names: (string | undefined)[] = standbys.toLowerCase().split(/[\s,()"]+/);
  if (!names.includes("*") && !names.includes(slot)) return;
  throw refusal(
    connection,
    `has synchronous_standby_names = '${standbys}', so the service would count as a standby and hold up commits. List your standbys there by name.`,
  );
}

async function poolerObstacle({ db }: SourceConnection): Promise<string | undefined> {
  const client = db.newClient({ replication: "database" } as pg.ClientConfig);
  try {
    await client.connect();
    await client.query("IDENTIFY_SYSTEM");
    return undefined;
  } catch (error) {
    return `leads to a pooler such as PgBouncer, which does not pass the log on (${(error as Error).message}). Connect directly to Postgres.`;
  } finally {
    void client.end();
  }
}

function obstacleOf({ isPglite, isStandby, version }: Server): string | undefined {
  if (isPglite)
    return 'is PGlite, and the method "log" needs Postgres. Install Postgres 15 or later, or name a server with --source.';
  if (version < 15) return `is Postgres ${version}, and the method "log" needs 15 or later.`;
  return isStandby ? 'is a standby, and the method "log" needs the primary.' : undefined;
}

function remediesFor(server: Server, lacksRights: boolean): string | undefined {
  const { role, slots } = server;
  const service = server.service && managedServices[server.service];
  const isAmazon = server.service === "rds_replication";
  const set = (name: string, value: string | number): string =>
    service
      ? `set ${name} to ${value} in ${service.place}, and restart the server`
      : `run "ALTER SYSTEM SET ${name} = ${value};" and restart the server`;
  const grants = [`CREATE ON DATABASE ${server.database}`, ...server.owners].map(
    (right) => `GRANT ${right} TO ${role};`,
  );
  const remedies = [
    server.walLevel !== "logical" &&
      `wal_level is ${server.walLevel}: ${service?.logical ?? set("wal_level", "logical")}.`,
    server.senders === 0 && `max_wal_senders is 0: ${set("max_wal_senders", 10)}.`,
    !server.hasFreeSlot && `No replication slot is free: ${set("max_replication_slots", slots + 10)}.`,
    !server.mayReplicate &&
      `The role may not replicate: run "${isAmazon ? `GRANT rds_replication TO ${role}` : `ALTER ROLE ${role} REPLICATION`};".`,
    lacksRights && `The role may not create a publication: run "${grants.join(" ")}". ${withoutOwning("ALL TABLES")}`,
  ].filter(Boolean);
  return remedies.length > 0 ? `cannot be captured from its log yet. ${remedies.join(" ")}` : undefined;
}
