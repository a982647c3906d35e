// Keeps a copy of one ODP entity set up to date. Each run is one extraction: first the initial load, then a delta.
// It needs only Node. `odp check-connector` sets its variables, and finds its rows with the command `rows`.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const { ODP_SERVICE_URL: service, ODP_ENTITY_SET: set, ODP_USER, ODP_PASSWORD, ODP_WORK_DIR = "." } = process.env;
const authorization = `Basic ${Buffer.from(`${ODP_USER}:${ODP_PASSWORD}`).toString("base64")}`;
const stateFile = join(ODP_WORK_DIR, "state.json");

/** A refusal, a timeout and a cut body all throw. The run then ends with nothing saved, and the next one repeats it. */
async function get(url, headers = {}) {
  const response = await fetch(url, {
    headers: { authorization, accept: "application/json", ...headers },
    signal: AbortSignal.timeout(300_000),
  });
  if (!response.ok) throw new Error(`${response.status} from ${url}: ${await response.text()}`);
  return (await response.json()).d;
}

/** The delta links that the server still honours, oldest first. */
async function listedLinks() {
  const { results } = await get(`${service}/DeltaLinksOf${set}`);
  return results.map(({ DeltaToken }) => `${service}/${set}?!deltatoken='${DeltaToken}'`);
}

/** An overlap and a dead token give the same error, so the list of tokens decides, and not the message. */
async function isAlive(link) {
  const tokenOf = (url) => new URL(url).searchParams.get("!deltatoken");
  return (await listedLinks()).map(tokenOf).includes(tokenOf(link));
}

/** Values stay as they came, since a decimal does not fit a float. The entity's address stands for its key. */
function apply(rows, { __metadata, ODQ_CHANGEMODE: mode, ODQ_ENTITYCNTR: sign, ...values }) {
  const key = __metadata.uri.slice(__metadata.uri.indexOf(`/${set}(`));
  const isBeforeImage = mode === "U" && Number(sign) < 0;
  if (mode === "D") delete rows[key];
  else if (!isBeforeImage) rows[key] = values;
}

/** Applies all pages in the order they come. Only the lack of a next link ends them: a page may be empty. */
async function extract({ link, rows }) {
  let page = { __next: link };
  while (page.__next) {
    page = await get(page.__next, { prefer: "odata.track-changes, odata.maxpagesize=5000" });
    for (const entry of page.results) apply(rows, entry);
  }
  // Some systems track changes and yet send no delta link.
  return { link: page.__delta ?? (await listedLinks()).at(-1), rows };
}

/** Rows and link are saved in one step, so neither can get ahead of the other. */
function save(state) {
  writeFileSync(`${stateFile}.new`, JSON.stringify(state), { flush: true });
  renameSync(`${stateFile}.new`, stateFile);
}

const saved = existsSync(stateFile) ? JSON.parse(readFileSync(stateFile, "utf8")) : { rows: {} };
if (process.argv[2] === "rows") {
  console.log(JSON.stringify(Object.values(saved.rows)));
} else {
  // An initial load starts from no rows, since it cannot tell what was deleted meanwhile.
  const initialLoad = { link: `${service}/${set}`, rows: {} };
  save(await extract(saved.link && (await isAlive(saved.link)) ? saved : initialLoad));
}
