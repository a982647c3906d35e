import { beforeAll, expect, it } from "vitest";
import { defineOrders, movableClock, orderFields, orders } from "../support/orders.ts";
import { useProvider } from "../support/provider.ts";
import { button, cells, fact, firstCells, link, refresh, useBrowser } from "./browser.ts";

const clock = movableClock();
const api = useProvider({ clock });
const visit = useBrowser();
const view = (path: string) => visit(`${api.url}/#/${path}`);

beforeAll(() => api.ok("PUT", "/v1/settings/retention", { schedule: "0 0 0 29 2 *" }));

it("says how far each kind of subscriber is, and draws the newest bar", async () => {
  const name = await defineOrders(api);
  await api.post(name, orders(1));
  await api.subscribe(name, { subscriber: "FRESH" });
  const page = await view(`queues/${name}`);
  const lane = (subscriber: string) => page.locator(".lane", { hasText: subscriber }).textContent();
  expect(await lane("FRESH")).toBe("FRESHinit not loaded");

  await api.subscribe(name, { subscriber: "PICKY", initialData: false, selection: [{ field: "ID", low: "X" }] });
  const odata = (address: string) =>
    api.as("reader", "any").ok("GET", `/sap/opu/odata/sap/Z_${name}_SRV/${address.split("_SRV/").at(-1)}`, undefined, {
      prefer: "odata.track-changes",
    });
  const init = await odata(`EntityOf${name}?$format=json`);
  await api.post(name, orders(5, 1));
  await odata(init.d.__delta);
  await refresh(page);
  await expect.poll(() => lane("PICKY")).toBe("PICKY5 pending, before its selection");
  await expect.poll(() => lane("reader")).toMatch(/5 pending, all read$/);
  const barPixels = `(({ width, height } = document.querySelector("canvas")) => document.querySelector("canvas").getContext("2d")
    .getImageData(0, height / 2, width, 1).data.filter((blue, at, all) => at % 4 === 2 && blue > all[at - 2] + 100).length)()`;
  await expect.poll(() => page.evaluate(barPixels)).toBeGreaterThan(2);

  clock.advanceHours(2);
  await page.goto(`${api.url}/#/requests?search=${name} reader delta`);
  await page.reload();
  await expect.poll(() => cells(page)).toEqual([expect.arrayContaining(["ready", "2 h ago2027-01-04 12:00:00"])]);
});

it("names a stalled subscriber as the holder, before a setup table", async () => {
  const name = await defineOrders(api, { source: { kind: "push", initFrom: "setup" } });
  await api.ok("PUT", `/v1/datasources/${name}/setup-table`);
  await api.post(name, orders(1));
  await api.subscribe(name, { subscriber: "ASLEEP", initialData: false });
  await api.post(name, orders(3, 1));
  clock.advanceHours(30);
  const page = await view("queues?search=asleep");
  await expect.poll(() => cells(page)).toEqual([expect.arrayContaining([name, "ASLEEPand setup table", "stalled"])]);
});

it("warns of a subscriber that reorganization would expire, and drops reorganized rows from the Rows tab", async () => {
  const name = await defineOrders(api);
  const subscription = await api.subscribe(name, { subscriber: "LAX", initialData: false, relevance: "low" });
  await api.post(name, orders(200));
  clock.advanceHours(8 * 24);
  await api.post(name, orders(10, 200));
  const page = await view("reorganization");
  await button(page, "Dry run…").click();
  await button(page, "Start dry run").click();
  expect(await page.getByRole("alert").textContent()).toContain(`LAX on ${name} would lose 200 unconfirmed rows`);

  await page.goto(`${api.url}/#/queues/${name}/rows`);
  await expect.poll(async () => (await firstCells(page))[0]).toBe("0");
  await api.reorganize();
  await refresh(page);
  await expect.poll(async () => (await firstCells(page))[0]).toBe("200");
  await page.goto(`${api.url}/#/subscriptions/${subscription.id}`);
  expect(await fact(page, "Pending rows")).toBe("0lost 200 rows");
});

it("opens a request on its first selected row, however many changes come before", async () => {
  const name = await defineOrders(api);
  const subscription = await api.subscribe(name, { initialData: false, selection: [{ field: "ID", low: "000002" }] });
  await api.post(name, orders(3));
  const { id } = await api.open(subscription);
  const page = await view("");
  // The service gives up after 200,000 changes, which this answer stands for.
  await page.route(/changes\?limit=50$/, (route) => route.fulfill({ json: { items: [], next: "1" } }));
  await page.goto(`${api.url}/#/requests/${id}`);
  await expect.poll(() => cells(page, "aside")).toContainEqual(["ID", "000002"]);
});

it("flags a source that cannot be extracted, until it can", async () => {
  const upload = (text: string) => api.ok("PUT", "/v1/files/fickle.csv?force=true", text);
  await upload("ID,REGION,AMOUNT\nA,,1.00\n");
  const name = await defineOrders(api, { source: { kind: "file", file: "fickle.csv", snapshot: true } });
  const subscription = await api.subscribe(name);
  await upload("ID,REGION,AMOUNT\nA,,much\n");
  await api.call("POST", subscription.links.requests);
  expect((await api.call("GET", "/metrics")).body).toContain(`odp_source_failing{datasource="${name}"} 1`);
  expect((await api.get(subscription.links.self)).flags).toEqual(["failing"]);
  const page = await view("queues?flagged=true");
  await page.getByLabel("Needs attention").getByText(`The source of ${name}`).click();
  expect(await page.getByRole("alert").textContent()).toMatch(/failing since 2027.*Line 2, field AMOUNT/);
  await upload("ID,REGION,AMOUNT\nA,,2.00\n");
  await api.pull(subscription);
  await refresh(page);
  await page.getByRole("alert").waitFor({ state: "detached" });
});

it("shows null apart from initial values, and the values of every type", async () => {
  const types = { NOTE: "TEXT", PAID: "BOOLEAN", TOTAL: "NUMERIC" };
  const nullable = Object.entries(types).map(([name, type]) => ({ name, type, nullable: true }));
  const name = await defineOrders(api, { fields: [orderFields[0], ...nullable, { name: "DAY", type: "DATS" }] });
  await api.post(name, [{ ID: "A" }]);
  await api.subscribe(name, { initialData: false });
  await api.post(name, [{ ID: "A", NOTE: "", PAID: false, TOTAL: "0" }]);
  const page = await view(`queues/${name}/rows`);
  await expect
    .poll(() => cells(page, "aside"))
    .toEqual([
      ["ID", "A", "A"],
      ["NOTE", "NULL", ""],
      ["PAID", "NULL", "false"],
      ["TOTAL", "NULL", "0"],
      ["DAY", "–", "–"],
    ]);
});

it("shows the other members of a composite request, and cancels them together", async () => {
  const names = [await defineOrders(api), await defineOrders(api)];
  const subscriptions = await Promise.all(
    names.map(async (name) => (await api.subscribe(name, { initialData: false })).id),
  );
  await api.ok("POST", "/v1/changes", Object.fromEntries(names.map((name) => [name, orders(1)])));
  const { id, requests } = await api.ok("POST", "/v1/composite-requests", { subscriptions });
  const page = await view(`requests/${requests[0].id}`);
  await link(page, `in composite request ${id}`).click();
  await button(page, "Cancel request…").click();
  await button(page, "Cancel request").click();
  await expect.poll(() => cells(page)).toEqual(names.map((name) => expect.arrayContaining([name, "cancelled"])));
});

it("calls an address with a mistyped number no view, in its own words", async () => {
  const page = await view("requests/abc");
  await page.getByText("There is no such view").waitFor();
  expect(await page.locator("main").textContent()).not.toContain("NaN");
});
