import pg from "pg";

interface CitusNode {
  nodename: string;
  nodeport: number;
  groupid: number;
}

/** A new database on the server. Citus lives in one database, so its cluster is set up again in the new one. */
export async function createDatabase(serverUrl: string, name: string, plain = false) {
  const url = serverUrl.replace(/^([^/]*\/\/[^/?]*)[^?]*/, `$1/${name}`);
  const nodes = plain ? [] : await citusNodes(serverUrl);
  const { user, password, database } = new pg.Client(serverUrl);
  const workers = nodes
    .filter(({ groupid }) => groupid > 0)
    .map(({ nodename: host, nodeport: port }) => ({ host, port, user, password, database }));
  const onEach = (servers: (string | pg.ClientConfig)[], statement: string) =>
    Promise.all(servers.map((server) => queryOnce(server, statement)));

  await onEach([serverUrl, ...workers], `create database ${name}`);
  if (nodes.length > 0) {
    await onEach([url, ...workers.map((worker) => ({ ...worker, database: name }))], "create extension citus");
  }
  if (nodes.length > 0) await joinNodes(serverUrl, url, nodes);
  return {
    url,
    drop: async () => void (await onEach([serverUrl, ...workers], `drop database if exists ${name} with (force)`)),
  };
}

/** Adding a node rewrites the roles on it, so test files take turns. */
async function joinNodes(serverUrl: string, url: string, nodes: CitusNode[]) {
  const turn = new pg.Client(serverUrl);
  await turn.connect();
  try {
    await turn.query("select pg_advisory_lock(1)");
    for (const { nodename, nodeport, groupid } of nodes) {
      const add = groupid === 0 ? "citus_set_coordinator_host" : "citus_add_node";
      await queryOnce(url, `select ${add}($1, $2)`, [nodename, nodeport]);
    }
  } finally {
    await turn.end();
  }
}

/** The coordinator first. None on plain Postgres. */
export async function citusNodes(url: string): Promise<CitusNode[]> {
  const installed = await queryOnce(url, "select from pg_extension where extname = 'citus'");
  return installed.length > 0 ? queryOnce(url, "select * from pg_dist_node order by groupid") : [];
}

/** Runs one statement on a connection of its own. */
export async function queryOnce(connection: string | pg.ClientConfig, statement: string, values?: unknown[]) {
  const client = new pg.Client(connection).on("error", () => {});
  await client.connect();
  try {
    return (await client.query(statement, values)).rows;
  } finally {
    await client.end();
  }
}
