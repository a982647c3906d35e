import { beforeAll, expect, it } from "vitest";
import { defineOrders } from "../support/orders.ts";
import { useProvider } from "../support/provider.ts";
import { button, link, useBrowser } from "./browser.ts";

const password = "a-long-password";
const api = useProvider({ adminPassword: password });
const visit = useBrowser();
let name: string;

async function logIn(username: string) {
  const page = await visit(api.url, { httpCredentials: { username, password } });
  await page.getByRole("heading").first().waitFor();
  return { page, sections: await page.getByLabel("Sections").getByRole("link").allTextContents() };
}

beforeAll(async () => {
  const admin = api.as("admin", password);
  name = await defineOrders(admin);
  await admin.ok("PUT", "/v1/users/bw", { password, roles: ["subscriber"] });
  await admin.ok("PUT", "/v1/users/erp", { password, roles: ["producer"] });
  await admin.ok("PUT", "/v1/users/local", { password, roles: ["admin"], datasources: ["OTHER*"] });
  await admin.subscribe(name, { subscriber: "THEIRS" });
  await api.as("bw", password).subscribe(name, { subscriber: "MINE" });
});

it("asks for a login", async () => {
  expect((await api.call("GET", "/")).headers.get("www-authenticate")).toMatch(/^Basic/);
});

it("shows an admin everything, with curl lines that name the user but no password", async () => {
  const { page, sections } = await logIn("admin");
  expect(sections).toHaveLength(6);
  await link(page, name).waitFor();
  await page.keyboard.press("c");
  const lines = await page.getByRole("dialog").textContent();
  expect(lines).toContain("curl -u admin ");
  expect(lines).not.toContain(password);
});

it("shows a limited admin only the queues that fit", async () => {
  const { page, sections } = await logIn("local");
  expect(sections).not.toContain("Reorganization");
  await page.getByText("No queues yet").waitFor();
});

it("shows a subscriber only its own subscriptions", async () => {
  const { page, sections } = await logIn("bw");
  expect(sections).toEqual(["Subscriptions", "Requests", "DataSources"]);
  await expect.poll(() => page.locator(".row-link").allInnerTexts()).toEqual(["MINE"]);
  await link(page, "MINE").click();
  await button(page, "End…").waitFor();
  await page.goto(`${api.url}/#/queues`);
  await page.getByText("Queues is not open to bw").waitFor();
});

it("shows a producer only DataSources", async () => {
  const { page, sections } = await logIn("erp");
  expect(sections).toEqual(["DataSources"]);
  await link(page, name).click();
  await expect
    .poll(() => page.getByLabel("Views").getByRole("link").allTextContents())
    .toEqual(["Definition", "Upload"]);
});
