import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { unzipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { ZipFile } from "yazl";
import { startService } from "../hardening/service-process.ts";
import { hasConcurrency } from "../support/database.ts";
import { workbookOf } from "./workbook-of.ts";

/** A workbook in which some parts are replaced by `[opening, count, item, closing]`. */
function workbookWith(parts) {
  const zip = new ZipFile();
  for (const [path, bytes] of Object.entries(unzipSync(workbookOf({ Data: [["TEXT"], ["a"]] })))) {
    if (parts[path]) zip.addReadStream(Readable.from(pieces(...parts[path])), path);
    else zip.addBuffer(Buffer.from(bytes), path);
  }
  zip.end();
  return buffer(zip.outputStream);
}

function* pieces(opening, count, item, closing) {
  yield opening;
  const each = Math.min(count, Math.ceil(100_000 / item.length));
  for (let done = 0; done < count; done += each) yield item.repeat(each);
  yield closing;
}

const strings = (count, length) => ({
  "xl/strings.xml": ["<sst><si><t>TEXT</t></si>", count, `<si><t>${"x".repeat(length)}</t></si>`, "</sst>"],
});
const rows = (count, cell) => ({
  "xl/sheet0.xml": [
    '<worksheet><sheetData><row><c t="s"><v>0</v></c></row>',
    count,
    `<row>${cell}</row>`,
    "</sheetData></worksheet>",
  ],
});

describe.skipIf(!hasConcurrency)("with a heap of 256 MiB", { timeout: 300_000 }, () => {
  test("small files that expand are read or refused by name, and the service lives", async () => {
    const { api } = await startService();
    await api.define("ZTEXT", { fields: [{ name: "TEXT", type: "STRING" }] });
    const padded = Array.from({ length: 100 }, (_, at) => ({ name: `F${at}`, type: "NUMC", length: 255 }));
    await api.define("ZPADDED", { fields: padded });
    const post = async (name, body, type = "application/octet-stream", headers = {}) =>
      (await api.call("POST", `/v1/datasources/${name}/changes`, body, { "content-type": type, ...headers })).body;
    const refused = (detail) => ({ detail: expect.stringMatching(detail) });

    expect(await post("ZTEXT", await workbookWith(strings(8000, 30_600)))).toMatchObject({ created: 1 });
    const repeated = await workbookWith({ ...strings(1, 30_000), ...rows(75_000, '<c t="s"><v>1</v></c>') });
    expect(await post("ZTEXT", repeated)).toMatchObject(refused(/expands to more than 128 MiB/));
    const styled = await workbookWith({
      "xl/styles.xml": ["<styleSheet><cellXfs>", 5e6, "<xf/>", "</cellXfs></styleSheet>"],
    });
    expect(await post("ZTEXT", styled)).toMatchObject(refused(/limit of 100000 formats/));

    const gzip = { "content-encoding": "gzip" };
    const wide = gzipSync(`TEXT\n${`a${",".repeat(900_000)}\n`.repeat(20)}`);
    expect(await post("ZTEXT", wide, "text/csv", gzip)).toMatchObject(refused(/limit of 16384 columns/));
    expect(await post("ZPADDED", `F0,F1\n${"1,2\n".repeat(6000)}`)).toMatchObject(refused(/expands to more than/));
    const objects = gzipSync('{"F0":"1"}\n'.repeat(6000));
    expect(await post("ZPADDED", objects, "application/x-ndjson", gzip)).toMatchObject(refused(/expands to more than/));
    const unclosed = gzipSync(`TEXT\n"${"some\n".repeat(8_500_000)}`);
    expect(await post("ZTEXT", unclosed, "text/csv", gzip)).toMatchObject(refused(/limit of 40 MiB/));
    expect([await api.state("ZPADDED"), (await api.state("ZTEXT")).length]).toEqual([[], 1]);
  });
});
