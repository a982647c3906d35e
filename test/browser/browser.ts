import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

function findChromium() {
  const onPath = process.env.PATH!.split(delimiter).map((folder) => join(folder, "chromium"));
  const found = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!found) throw new Error("The browser tests need Chromium. Install it, or set CHROMIUM to the path of one.");
  return found;
}

/** One browser for a file. Each test opens pages of its own, and fails if one throws or breaks the security policy. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
  });
  afterAll(() => browser?.close());

  return async function visit(address: string, options: BrowserContextOptions = {}) {
    const page = await browser.newPage(options);
    const faults: string[] = [];
    page.setDefaultTimeout(15_000);
    page.on("pageerror", ({ message }) => faults.push(message));
    page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(address);
    return page;
  };
}

export const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

/** The cells of a table's body, row by row. */
export function cells(page: Page, within = "main") {
  return page
    .locator(`${within} tbody tr`)
    .evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent)));
}

export function fact(page: Page, label: string) {
  return page.locator(`dt:text-is("${label}") + dd`).first().textContent();
}

export const firstCells = async (page: Page, within?: string) => (await cells(page, within)).map(([first]) => first);

/** Runs a line that the monitor offers for copying. */
export const shell = async (line: string) => (await promisify(execFile)("sh", ["-c", line])).stdout;

/** Makes every view ask again now, so that a test need not wait for the next update. */
export const refresh = (page: Page) => page.evaluate("document.dispatchEvent(new Event('visibilitychange'))");

export const fitsItsWidth = (page: Page) => page.evaluate("document.documentElement.scrollWidth <= innerWidth");
