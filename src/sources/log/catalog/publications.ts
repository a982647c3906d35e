import { sql } from "kysely";
import pLimit from "p-limit";
import { OdpError } from "../../../core/model/errors.ts";
import { takeSlot } from "../../abortable.ts";
import { inSession, SourceSession, sqlStateOf } from "../../connections/source-session.ts";
import { type Fragment, literal } from "../../table/column-sql.ts";
import type { CaptureContext } from "../capture-context.ts";
import { temporaryPrefix } from "../capture-store.ts";
import { Outdated } from "../error-policy.ts";
import type { TableState } from "../tables/table-state.ts";
import type { Coverage, TableDescription } from "./describe-table.ts";
import type { Inspection, TableName } from "./inspect-tables.ts";

/** The application's UPDATE and DELETE fail on a table without a replica identity, if a publication asks for them. */
export function publicationsOf(slot: string): Record<Exclude<Coverage, "none">, string> {
  return { all: slot, inserts: `${slot}_inserts` };
}

/** Identifies the table's stay in the publication that this coverage needs. It is empty if the table is not in it. */
export function membershipIn({ memberships, stay }: Inspection, slot: string, coverage: Coverage): string {
  if (stay !== null) return stay;
  return coverage === "none" ? "" : (memberships?.[publicationsOf(slot)[coverage]] ?? "");
}

export async function hasPublications(session: SourceSession, slot: string): Promise<boolean> {
  const names = Object.values(publicationsOf(slot));
  return (await session.query(sql`select from pg_publication where pubname = any(${names})`)).rowCount === names.length;
}

/** They must be older than the slot, which looks them up as of each change. */
export async function createPublications(session: SourceSession, slot: string): Promise<void> {
  const { all, inserts } = publicationsOf(slot);
  await session.query(sql`create publication ${sql.id(all)} with (publish = 'insert, update, delete, truncate')`);
  await session.query(sql`create publication ${sql.id(inserts)} with (publish = 'insert, truncate')`);
}

/** Postgres 18 can send stored generated columns, and fails updates if one is in an identity and is not sent. */
export async function publishGeneratedColumns(session: SourceSession, slot: string): Promise<void> {
  const { rows } = await session.query(sql<{ name: string }>`
    select pubname as name from pg_publication as publication
    where pubname = any(${Object.values(publicationsOf(slot))}) and to_jsonb(publication) ->> 'pubgencols' = 'n'`);
  for (const { name } of rows)
    await session.query(sql`alter publication ${sql.id(name)} set (publish_generated_columns = stored)`);
}

/** Also drops those of ephemeral providers that were killed. A live one has a connection of its slot's name. */
export async function dropPublications(session: SourceSession, slot: string): Promise<void> {
  const { rows } = await session.query(sql<{ name: string }>`
    select pubname as name from pg_publication
    where pubname = any(${Object.values(publicationsOf(slot))})
       or starts_with(pubname, ${temporaryPrefix}) and pg_has_role(pubowner, 'usage')
          and not exists (select from pg_stat_activity where pubname in (application_name, application_name || '_inserts'))`);
  for (const { name } of rows) await session.query(sql`drop publication if exists ${sql.id(name)}`);
}

interface Member extends TableName {
  id: string;
  oid: number;
  publication: string;
  /** Postgres refuses the application's updates and deletes on it while it is in this publication. */
  refusesWrites: boolean;
}

/** What `keepOnly` needs to know of a table. One that is not described yet may turn out to be any member. */
interface Claim {
  state: TableState;
  reader: { description: TableDescription } | undefined;
}

/** Just long enough for autovacuum to give way. The lock that is waited for holds up no reader or writer. */
const lockMilliseconds = 1200;
/** The publication, the table or its schema is gone, or the table has been moved meanwhile. */
const racedStates: unknown[] = ["42704", "42P01", "3F000", "42710", "23505"];

/** Keeps the right tables in a capture's publications. None of it holds up the log. */
export class Publications {
  readonly #context: CaptureContext;
  readonly #names: ReturnType<typeof publicationsOf>;
  /** Keeps a table from being dropped just after it was found to be a member. */
  readonly #inOrder = pLimit(1);
  #tidying: Promise<void> | undefined;

  constructor(context: CaptureContext) {
    this.#context = context;
    this.#names = publicationsOf(context.capture.slot);
  }

  /** Makes sure that the table is published, and gives its membership. */
  async publish({ table, coverage, inspection }: TableDescription, signal: AbortSignal): Promise<string> {
    if (inspection.stay !== null) return inspection.stay;
    const leave = await takeSlot(this.#inOrder, signal);
    try {
      const publication = coverage === "none" ? undefined : this.#names[coverage];
      let members = await this.#members(table.oid);
      const refusing = members.find(({ refusesWrites }) => refusesWrites);
      if (refusing) {
        await this.#release(refusing);
        members = await this.#members(table.oid);
      }
      if (!publication) return "";
      const isWanted = (member: Member): boolean => member.publication === publication;
      if (!members.some(isWanted)) {
        await this.#alter(alteration(publication, "add", table));
        members = await this.#members(table.oid);
      }
      const member = members.find(isWanted);
      if (!member) throw new Outdated();
      return member.id;
    } finally {
      leave();
    }
  }

  /** Lets the application update a table again that has lost its replica identity. It runs whatever else the capture does. */
  async releaseWriters(): Promise<void> {
    if (this.#context.connection.publication) return;
    const refusing = (await this.#members()).filter(({ refusesWrites }) => refusesWrites);
    if (refusing.length === 0) return;
    // If one cannot be moved, its table is prepared anew, meets the same error in `publish`, and shows it.
    await Promise.allSettled(refusing.map((member) => this.#release(member)));
    this.#context.wakeup.request();
  }

  /** Drops the members that no table needs. One that is locked is left for the next call. */
  keepOnly(tables: () => Claim[]): Promise<void> {
    const isUnwanted = ({ oid, publication }: Member): boolean =>
      tables().every(({ state, reader }) => {
        if (!reader) return state.name === "failed";
        const { table, coverage } = reader.description;
        return table.oid !== oid || coverage === "none" || this.#names[coverage] !== publication;
      });
    const drop = async (member: Member): Promise<void> => {
      if (isUnwanted(member)) await this.#alter(alteration(member.publication, "drop", member));
    };
    this.#tidying ??= this.#members()
      .then((members) => Promise.allSettled(members.filter(isUnwanted).map((member) => this.#inOrder(drop, member))))
      .catch(() => {})
      .then(() => {
        this.#tidying = undefined;
      });
    return this.#tidying;
  }

  /** It moves in one transaction, so the log lacks none of its inserts. */
  async #release(member: Member): Promise<void> {
    const { inserts } = this.#names;
    const isThere = (await this.#members(member.oid)).some(({ publication }) => publication === inserts);
    const add = isThere ? [] : [alteration(inserts, "add", member)];
    await this.#alter(alteration(member.publication, "drop", member), ...add);
  }

  async #members(oid?: number): Promise<Member[]> {
    const { connection, signal } = this.#context;
    const { all, inserts } = this.#names;
    const query = sql`
      select array(
        select json_build_object(
          'id', member.oid::text, 'oid', prrelid::bigint, 'schema', nspname, 'name', relname, 'publication', pubname,
          'refusesWrites', pubname = ${literal(all)} and exists (
            with recursive parts as (select prrelid as oid union select inhrelid from parts join pg_inherits on inhparent = parts.oid)
            select from parts join pg_class as part using (oid)
            where part.relkind = 'r' and (part.oid = prrelid or part.relispartition) and case when part.relreplident = 'f'
              then exists (select from pg_attribute where attrelid = part.oid and attgenerated = 'v')
              else not exists (
                select from pg_index where indrelid = part.oid and indisvalid and indimmediate
                  and case part.relreplident when 'd' then indisprimary when 'i' then indisreplident end) end))
        from pg_publication join pg_publication_rel as member on prpubid = pg_publication.oid
        join pg_class on pg_class.oid = prrelid join pg_namespace on pg_namespace.oid = relnamespace
        where pubname in (${literal(all)}, ${literal(inserts)}) ${oid === undefined ? sql`` : sql`and prrelid = ${sql.lit(oid)}`}
      ) as members`;
    return (await SourceSession.atOnce<{ members: Member[] }>(connection, signal, query)).members;
  }

  async #alter(...alterations: Fragment[]): Promise<void> {
    const { connection, capture, signal } = this.#context;
    // A commit that waited for a standby would keep its lock for as long.
    const statements = sql`
      begin read write; set local lock_timeout = ${sql.lit(lockMilliseconds)}; set local synchronous_commit = local;
      ${sql.join(alterations, sql`;`)}; commit`;
    await SourceSession.atOnce(connection, signal, statements).catch(async (error) => {
      if (!racedStates.includes(sqlStateOf(error))) throw error;
      if (await inSession(connection, "read", signal, (session) => hasPublications(session, capture.slot)))
        throw new Outdated();
      throw new OdpError("source-unavailable", `A publication of the connection ${connection.name} was dropped.`);
    });
  }
}

function alteration(publication: string, action: "add" | "drop", { schema, name }: TableName): Fragment {
  return sql`alter publication ${sql.id(publication)} ${sql.raw(action)} table only ${sql.id(schema, name)}`;
}
