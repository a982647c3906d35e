import { execFile } from "node:child_process";
import { cp, mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { createTestDatabase, hasConcurrency, queryOnce } from "../support/database.ts";
import { startNode } from "../support/processes.ts";
import { Api } from "../support/provider.ts";
import { runWalkThrough } from "../support/walk-through.ts";

const leftover = "dist/renamed-since.js";
const installTimeout = 600_000;

async function run(cwd: string, program: string, ...args: string[]) {
  const { stdout } = await promisify(execFile)(program, args, { cwd }).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
  return stdout.trim();
}

/** Each gives what a user would pass to `npm install`. */
const origins = {
  async "npm pack"(project: string) {
    await mkdir("dist", { recursive: true });
    await writeFile(leftover, "");
    await run(".", "npm", "pack", "--pack-destination", project);
    return `./${manifest.name}-${manifest.version}.tgz`;
  },
  "a git URL": async () => `git+${pathToFileURL(".")}#${await run(".", "git", "rev-parse", "HEAD")}`,
};

describe.for(Object.keys(origins))("installed from %s", (origin) => {
  let project: string;
  let installed: string;
  let program: string;

  beforeAll(async () => {
    project = await mkdtemp(join(tmpdir(), "odp-consumer-"));
    installed = join(project, "node_modules", manifest.name);
    program = join(project, "node_modules/.bin/odp");
    await cp("test/package/consumer", project, { recursive: true });
    await writeFile(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
    const nodeTypes = `@types/node@${manifest.devDependencies["@types/node"]}`;
    await run(
      project,
      "npm",
      "install",
      "--engine-strict",
      "--prefer-offline",
      await origins[origin](project),
      nodeTypes,
    );
  }, installTimeout);

  afterAll(() => rm(project, { recursive: true, force: true }));

  it.for(["postgres", "pglite"])("serves the walk-through and the samples on %s", async (engine, { skip }) => {
    skip(engine === "postgres" && !hasConcurrency, "Postgres is not installed");
    const args = [program, "serve", "--ephemeral", "--engine", engine, "--port", "0", "--json"];
    const { url } = JSON.parse((await startNode(args, { cwd: project }).printed(/^\{"url".*\n/m))[0]);
    await runWalkThrough({ page: "README.md", heading: "Walk-through", url, program });

    const api = new Api(url);
    for (const sample of ["ZTICKET_TRAN", "VBAK", "ZBW_SFLI001_DS"]) {
      expect((await api.ok("POST", `/v1/datasources/${sample}/preview`)).rows, sample).not.toEqual([]);
    }
    for (const page of ["/", "/docs"]) {
      const links = [...(await api.get(page)).matchAll(/(?:src|href)="([^"]+\.(?:js|css))"/g)];
      expect(links, page).not.toEqual([]);
      for (const [, link] of links) await api.get(new URL(link, url + page).pathname);
    }
  });

  it.runIf(hasConcurrency)("replicates the sample database", async () => {
    const args = [program, "serve", "--ephemeral", "--engine", "postgres", "--port", "0", "--json"];
    const { url } = JSON.parse((await startNode(args, { cwd: project }).printed(/^\{"url".*\n/m))[0]);
    const target = await createTestDatabase({ plain: true });
    onTestFinished(target.drop);
    await run(project, program, "replicate", "samples", "--url", url, "--to", target.url);

    const orders = await new Api(url).state("VBAK");
    expect(orders).not.toEqual([]);
    expect(await queryOnce(target.url, "select from vbak")).toHaveLength(orders.length);
  });

  it("has a command that runs by its name", async () => {
    expect(await run(project, program, "--version")).toBe(manifest.version);
  });

  it("has exports that compile under strict TypeScript, and run", async () => {
    const flags = ["--strict", "--module", "nodenext", "--target", "es2023", "--types", "node"];
    await run(project, resolve("node_modules/.bin/tsc"), ...flags, "uses-every-export.ts");

    expect(await run(project, process.execPath, "uses-every-export.js")).toBe("004711");
  });

  it("holds no sources, and no output of a source that is gone", async () => {
    const files = await readdir(installed, { recursive: true });

    expect(files.filter((file) => /(?<!\.d)\.tsx?$/.test(file) && !file.startsWith("node_modules"))).toEqual([]);
    expect(files).not.toContain(leftover);
  });

  it("depends on just what it imports", async () => {
    const imported = new Set([
      "@types/pg",
      // Pinned for Fastify, whose range also allows versions that need Node 22.
      "light-my-request",
    ]);
    const files = await readdir(join(installed, "dist"), { recursive: true });
    for (const file of files.filter((file) => /\.[jt]s$/.test(file) && !file.startsWith("monitor"))) {
      const code = await readFile(join(installed, "dist", file), "utf8");
      const specifiers = code.matchAll(
        /(?:^(?:import|export|\})[^"\n]* from |\bimport\()"(?!\.)((?:@[^/]+\/)?[^/"]+)/gm,
      );
      for (const [, name] of specifiers) if (!isBuiltin(name)) imported.add(name);
    }

    expect([...imported].sort()).toEqual(Object.keys(manifest.dependencies));
  });
});
