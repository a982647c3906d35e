// Keeps a copy of one DataSource up to date over REST. Each run loads what is waiting: first the init, then deltas.
// It needs only Node. `odp check-connector --face rest` sets its variables, and finds its rows with the command `rows`.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const { ODP_URL, ODP_DATASOURCE: datasource, ODP_USER, ODP_PASSWORD, ODP_WORK_DIR = "." } = process.env;
const authorization = `Basic ${Buffer.from(`${ODP_USER}:${ODP_PASSWORD}`).toString("base64")}`;
const stateFile = join(ODP_WORK_DIR, "state.json");

/** A refusal, a timeout and a cut body all throw. The run then ends, and the next one gets the same request. */
async function call(method, path, body) {
  const response = await fetch(`${ODP_URL}/v1/${path}`, {
    method,
    headers: { authorization, ...(body && { "content-type": "application/json" }) },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(300_000),
  });
  if (!response.ok) throw new Error(`${response.status} from ${path}: ${await response.text()}`);
  return response.status === 204 ? undefined : response.json();
}

/** The same call gives the same subscription, or a new one if it was ended. */
const subscribe = () => call("POST", "subscriptions", { datasource, subscriber: "EXAMPLE" });

/** The unconfirmed request, or else the next. */
async function open(subscription) {
  let request = await call("POST", `subscriptions/${subscription.id}/requests`, { packageSize: 5000 });
  while (request.status === "running") request = await call("GET", `requests/${request.id}?wait=60`);
  if (request.error) throw new Error(request.error.detail);
  return request;
}

/** False after a rewind, or after either side was restored from a backup. */
const followsOn = (request, last) => request.mode === "init" || request.previous === last;

/** Values stay as they came, since a decimal does not fit a float. */
function apply(rows, keyFields, { ODQ_CHANGEMODE: mode, ODQ_ENTITYCNTR: sign, ...values }) {
  const key = JSON.stringify(keyFields.map((name) => values[name]));
  const isBeforeImage = mode === "U" && sign < 0;
  if (mode === "D") delete rows[key];
  else if (!isBeforeImage) rows[key] = values;
}

/** An init starts from no rows, since it cannot tell what was deleted meanwhile. */
async function load(request, heldRows) {
  const { fields } = await call("GET", `datasources/${datasource}`);
  const keyFields = fields.filter(({ key }) => key).map(({ name }) => name);
  const rows = request.mode === "init" ? {} : heldRows;
  for (let number = 1; number <= request.packages; number++) {
    const page = await call("GET", `requests/${request.id}/packages/${number}`);
    for (const row of page.rows) apply(rows, keyFields, row);
  }
  return { last: request.id, rows };
}

/** Rows and position are saved in one step, so neither can get ahead of the other. */
function save(state) {
  writeFileSync(`${stateFile}.new`, JSON.stringify(state), { flush: true });
  renameSync(`${stateFile}.new`, stateFile);
}

const confirm = (request) => call("POST", `requests/${request.id}/confirm`);

async function extract({ last, rows }) {
  const subscription = await subscribe();
  let request = await open(subscription);
  if (request.id === last) {
    // The last run saved these rows, and ended before it could confirm them.
    if (!request.fetched) await load(request, {});
    await confirm(request);
    request = await open(subscription);
  }
  if (!followsOn(request, last)) {
    await call("DELETE", `subscriptions/${subscription.id}`);
    request = await open(await subscribe());
  }
  if (request.mode === "delta" && request.rows === 0) return;
  save(await load(request, rows));
  await confirm(request);
}

const saved = existsSync(stateFile) ? JSON.parse(readFileSync(stateFile, "utf8")) : { rows: {} };
if (process.argv[2] === "rows") console.log(JSON.stringify(Object.values(saved.rows)));
else await extract(saved);
