import { expect, it } from "vitest";
import { useSources } from "../sources/source-database.ts";
import { cells, fact, link, useBrowser } from "./browser.ts";

const { api, sql } = useSources();
const visit = useBrowser();

it("shows a replication with its tables, those that fail first", async () => {
  await sql(`create table films (id int primary key); create table notes (text text);
    create table wide (${Array.from({ length: 1500 }, (_, place) => `c${place} int`)})`);
  await api.ok("PUT", "/v1/replications/shop", { connection: "erp", method: "compare" });
  const page = await visit(api.url);
  await page.getByLabel("Needs attention").getByText("The replication shop").click();
  await expect.poll(() => fact(page, "Tables")).toBe("2 ready, 1 failed");
  expect(await cells(page)).toEqual([
    ["public.wide", "SHOP_WIDE", expect.any(String), expect.stringMatching(/^failed.*fields/)],
    ["public.films", "SHOP_FILMS", "compare", "ready"],
    ["public.notes", "SHOP_NOTES", "compare, no key", "ready"],
  ]);
  await page.getByLabel("Sections").getByText("Replications").click();
  await link(page, "shop").waitFor();
});

it("shows why a subscriber of a replication cannot load", async () => {
  await api.ok("PUT", "/v1/replications/shop", { connection: "erp", method: "compare" });
  const { links } = await api.subscribe("SHOP_FILMS");
  await api.ok("PATCH", links.self, { failure: { code: "invalid-rows", detail: "films rejects a <b>row</b>." } });
  const page = await visit(api.url);
  await page.getByLabel("Needs attention").getByText("The replication shop").click();
  await page.getByText("has failed to load SHOP_FILMS").waitFor();
  await link(page, "Its subscription").click();
  await expect.poll(() => page.locator("main").innerText()).toMatch(/load-failed.*films rejects a <b>row<\/b>/s);
});
