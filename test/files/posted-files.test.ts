import { expect, test } from "vitest";
import { freshName, useProvider } from "../support/provider.ts";
import { expectedTickets, loadingFiles, refusedFiles, ticketFile, tickets } from "./tickets.ts";
import { workbookOf } from "./workbook-of.ts";

const provider = useProvider();

async function ticketSource() {
  const name = freshName();
  await provider.define(name, tickets);
  const post = (body, options = {}, type = "text/csv") =>
    provider.call("POST", `/v1/datasources/${name}/changes?${new URLSearchParams(options)}`, body, {
      "content-type": type,
    });
  return { name, post, state: () => provider.state(name) };
}

test.each(loadingFiles)("%s gives the tickets", async (file, options) => {
  const { post, state } = await ticketSource();
  expect((await post(ticketFile(file), options)).body).toMatchObject({ created: 3 });
  expect(await state()).toEqual(expectedTickets);
});

test.each(refusedFiles)("%s is refused, and nothing is stored", async (file, problem) => {
  const { post, state } = await ticketSource();
  expect((await post(ticketFile(file))).body).toMatchObject({ status: 422, ...problem });
  expect(await state()).toEqual([]);
});

test("with snapshot, the rows that a file lacks are deleted", async () => {
  const { name, post, state } = await ticketSource();
  await post(ticketFile("clean.csv"));
  const [header, first] = ticketFile("clean.csv").toString().split("\n");
  const twice = [header, first, first, first].join("\n");
  expect((await post(twice)).body).toMatchObject({ unchanged: 3, deleted: 0 });
  expect((await post(twice, { snapshot: true })).body).toMatchObject({ unchanged: 3, deleted: 2 });
  expect(await state()).toEqual([expectedTickets[0]]);
  await provider.define(name, { ...tickets, source: { kind: "push", update: "queued" } });
  expect((await post(twice, { snapshot: true })).body.detail).toContain("queued update");
});

test("ambiguous dates load once dateFormat is given", async () => {
  const { post, state } = await ticketSource();
  await post(ticketFile("refuse-ambiguous-date.csv"), { dateFormat: "DD/MM/YYYY" });
  expect((await state()).map(({ OPENED }) => OPENED)).toEqual(["2026-04-03", "2026-05-11", null]);
});

test("a repeated key is a create and then an update", async () => {
  const { post } = await ticketSource();
  expect((await post(ticketFile("refuse-duplicate-key.csv"))).body).toMatchObject({ created: 2, updated: 1 });
});

test("a column left out keeps its value, an empty cell clears it, and D deletes", async () => {
  const { post, state } = await ticketSource();
  await post(ticketFile("clean.csv"));
  await post("ticket,area,ODQ_CHANGEMODE\nINC0001,,\nINC0002,,D\n");
  expect(await state()).toEqual([{ ...expectedTickets[0], AREA: "" }, expectedTickets[2]]);
});

test("the CSV of one DataSource posts into another as it is", async () => {
  const [from, to] = [await ticketSource(), await ticketSource()];
  await provider.post(from.name, [...expectedTickets, { TICKET: "TOTAL", DESCRIPTION: '  indented,\r\n"twice"' }]);
  const request = await provider.open(await provider.subscribe(from.name));
  await to.post(await provider.get(`${request.links.rows}?format=csv`));
  expect(await to.state()).toEqual(await from.state());
});

test("the content type names the kind and the charset, and the query the other options", async () => {
  const { post, state } = await ticketSource();
  const xlsx = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
  await post(
    Buffer.from("TICKET\tAREA\nA\tÄ", "latin1"),
    { separator: "tab" },
    'text/tab-separated-values; charset="iso-8859-1"',
  );
  await post(
    workbookOf({
      Data: [
        ["TICKET", "AREA"],
        ["B", "X"],
      ],
    }),
    {},
    xlsx,
  );
  await post("TICKETAREA\nC     Y\n", { widths: "6,4", matchBy: "name", headerRows: "1" }, "text/plain");
  expect((await state()).map(({ AREA }) => AREA)).toEqual(["Ä", "X", "Y"]);
});

test.each([
  [{ encoding: "klingon" }, "text/csv", 400],
  [{ seperator: ";" }, "text/csv", 400],
  [{ separator: ";" }, "application/json", 400],
  [{}, "text/csv; charset=klingon", 415],
])("refuses the options %j with %s", async (options, type, status) => {
  const { post } = await ticketSource();
  expect((await post("[]", options, type)).status).toBe(status);
});
