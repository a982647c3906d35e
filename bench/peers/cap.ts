import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import pg from "pg";
import { orderFields, orderRows } from "../harness/orders.ts";

// SAP CAP on Postgres with its OData V2 adapter, in its production profile, serving the same order items.

const { host, port, user, database } = new pg.Client(process.env.DATABASE_URL);
const types: Record<string, string> = { DATS: "Date", TIMS: "Time", INT4: "Integer" };
const elements = orderFields({ keyed: true }).map(({ name, type, length = 5, decimals, key }) => {
  return `${key ? "key " : ""}${name}: ${types[type] ?? (decimals ? `Decimal(${length}, ${decimals})` : `String(${length})`)};`;
});
const project = mkdtempSync(fileURLToPath(new URL("../node_modules/.cap-project-", import.meta.url)));
mkdirSync(join(project, "srv"));
writeFileSync(
  join(project, "srv/orders.cds"),
  `@path: 'orders' service Orders { entity Items { ${elements.join(" ")} } }`,
);
writeFileSync(
  join(project, "package.json"),
  JSON.stringify({
    dependencies: { "@cap-js/postgres": "*", "@cap-js-community/odata-v2-adapter": "*" },
    cds: {
      requires: { db: { kind: "postgres", credentials: { host, port, user, database } }, auth: "dummy" },
      query: { limit: { max: 5000, reliablePaging: true } },
      log: { levels: { cds: "silent", odata: "silent" } },
    },
  }),
);
process.chdir(project);
process.env.NODE_ENV = "production";
process.on("SIGTERM", () => {
  rmSync(project, { recursive: true });
  process.exit();
});

const require = createRequire(import.meta.url);
const cds = require("@sap/cds");
await cds.plugins;
await cds.deploy(await cds.load("srv")).to("db");
// CAP would listen on every address.
cds.on("bootstrap", (app: { listen(port: number, host?: string): unknown }) => {
  const listen = app.listen.bind(app);
  app.listen = () => listen(0, "127.0.0.1");
});
const server = await cds.server({ port: 0 });
for (let first = 0; first < Number(process.env.ROWS); first += 1000) {
  await cds.db.insert(orderRows(first, Math.min(1000, Number(process.env.ROWS) - first))).into("Orders.Items");
}
await cds.db.run("analyze");
cds.emit("listening", { server, url: `http://127.0.0.1:${server.address().port}` });
console.log(JSON.stringify({ url: `http://127.0.0.1:${server.address().port}` }));
