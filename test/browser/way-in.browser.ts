import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { defineOrders, orders } from "../support/orders.ts";
import { useProvider } from "../support/provider.ts";
import { link, shell, useBrowser } from "./browser.ts";

const visit = useBrowser();

describe("the browser's own login prompt", () => {
  const password = "a-long-password";
  const api = useProvider({ adminPassword: password });

  it("leads to a page when it is dismissed, and from there to the monitor", async () => {
    const page = await visit("about:blank");
    const answers = [
      { response: "ProvideCredentials", username: "admin", password: "wrong" },
      { response: "CancelAuth" },
      { response: "ProvideCredentials", username: "admin", password },
    ] as const;
    const realms: string[] = [];
    const prompt = await page.context().newCDPSession(page);
    prompt.on("Fetch.requestPaused", ({ requestId }) =>
      prompt.send("Fetch.continueRequest", { requestId }).catch(() => {}),
    );
    prompt.on("Fetch.authRequired", ({ requestId, authChallenge }) =>
      prompt.send("Fetch.continueWithAuth", {
        requestId,
        authChallengeResponse: answers[realms.push(authChallenge.realm) - 1]!,
      }),
    );
    await prompt.send("Fetch.enable", { handleAuthRequests: true, patterns: [{ resourceType: "Document" }] });
    await page.goto(api.url);
    await page.getByRole("heading", { name: "You are not logged in" }).waitFor();
    await link(page, "Log in").click();
    await page.getByText("No queues yet").waitFor();
    expect(realms).toEqual(Array(3).fill("odp-provider"));
  });
});

describe("behind a proxy, under a path", () => {
  let base: string;
  const proxy = createServer((call, answer) => {
    if (!call.url!.startsWith("/odp/")) return answer.writeHead(404).end();
    const headers = { ...call.headers, host: new URL(api.url).host };
    const forwarded = request(api.url + call.url!.slice("/odp".length), { method: call.method, headers }, (response) =>
      response.pipe(answer.writeHead(response.statusCode!, response.headers)),
    );
    call.pipe(forwarded.on("error", () => answer.destroy()));
  });
  beforeAll(async () => {
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    base = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/odp`;
  });
  afterAll(() => proxy.close().closeAllConnections());
  const api = useProvider(() => ({ publicUrl: base }));

  it("shows an OData address with a curl line that works as it stands", async () => {
    const name = await defineOrders(api);
    await api.post(name, orders(2));
    const page = await visit(`${base}/#/datasources/${name}`);
    const lines = page.locator(".copyable code");
    expect(await lines.first().textContent()).toBe(`${base}/sap/opu/odata/sap/Z_${name}_SRV/EntityOf${name}`);
    expect(JSON.parse(await shell((await lines.last().textContent())!)).d.results).toHaveLength(2);
  });

  it("has an API page with a search and a way back", async () => {
    const page = await visit(`${base}/`);
    await link(page, "API").click();
    await page.getByLabel("Search the routes").fill("post REWIND subscriptions");
    await expect
      .poll(() => page.locator(".opblock-summary-path").allTextContents())
      .toEqual(["/v1/subscriptions/{id}/rewind"]);
    expect(await page.locator("img").count()).toBe(0);
    await link(page, "← ODP monitor").click();
    await page.getByRole("heading", { name: "Queues" }).waitFor();
  });
});
