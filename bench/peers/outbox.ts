import Fastify from "fastify";
import pg from "pg";

// The usual do-it-yourself queue: a jsonb row per change and a pointer per subscriber. Node never parses a row.
// Writers take a lock before their ids, without which a pointer would skip rows that commit late.

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
await pool.query(`
  create table outbox (stream integer, id bigserial, payload jsonb not null, primary key (stream, id));
  create table current (stream integer, key text, payload jsonb not null, primary key (stream, key));
  create table keyed_outbox (stream integer, id bigserial, before jsonb, after jsonb not null, primary key (stream, id));
  create table pointers (stream integer, subscriber text, position bigint not null, primary key (stream, subscriber))`);

const app = Fastify({ bodyLimit: 2 ** 30 });
app.removeAllContentTypeParsers();
app.addContentTypeParser("application/json", { parseAs: "string" }, (_request, body, done) => done(null, body));

type Call = { Params: { stream: string; subscriber: string }; Querystring: { limit: string; position: string } };

app.post<Call>("/:stream", async ({ params, body }) => {
  const { rowCount } = await pool.query(
    `with turn as (select pg_advisory_xact_lock($1::integer))
     insert into outbox (stream, payload) select $1, jsonb_array_elements($2::jsonb) from turn`,
    [params.stream, body],
  );
  return { created: rowCount };
});

// What a team writes for rows with a key: one statement upserts each row, and logs the old and the new one.
app.post<Call>("/keyed/:stream", async ({ params, body }) => {
  const { rowCount } = await pool.query(
    `with turn as (select pg_advisory_xact_lock($1::integer)),
     given as (
       select (row->>'VBELN') || '/' || (row->>'POSNR') as key, row from turn, jsonb_array_elements($2::jsonb) as row),
     stored as (
       insert into current select $1, key, row from given
       on conflict (stream, key) do update set payload = excluded.payload)
     insert into keyed_outbox (stream, before, after)
     select $1, (select payload from current where stream = $1 and key = given.key), row from given`,
    [params.stream, body],
  );
  return { created: rowCount };
});

app.get<Call>("/:stream/:subscriber", async ({ params, query }, reply) => {
  const { rows } = await pool.query({
    text: `select id, payload::text from outbox
           where stream = $1 and id > coalesce((select position from pointers where stream = $1 and subscriber = $2), 0)
           order by id limit $3`,
    values: [params.stream, params.subscriber, query.limit],
    rowMode: "array",
  });
  reply.type("application/x-ndjson").header("position", rows.at(-1)?.[0] ?? "");
  return rows.map(([, payload]) => `${payload}\n`).join("");
});

app.post<Call>("/:stream/:subscriber", async ({ params, query }) => {
  await pool.query(
    "insert into pointers values ($1, $2, $3) on conflict (stream, subscriber) do update set position = $3",
    [params.stream, params.subscriber, query.position],
  );
  return {};
});

console.log(JSON.stringify({ url: await app.listen({ port: 0, host: "127.0.0.1" }) }));
