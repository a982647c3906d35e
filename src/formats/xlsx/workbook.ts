import { posix } from "node:path";
import { type Grid, refuseFile } from "../grid/grid.ts";
import type { Payload } from "../payload.ts";
import { type NumberStyle, numberStyle } from "./number-style.ts";
import { richText, worksheetRows } from "./worksheet.ts";
import { openArchive, type XmlArchive } from "./xml-archive.ts";

const longestFormatCode = 255;

interface Relationship {
  id: string | undefined;
  type: string;
  path: string;
}

/** A table for the named sheet, or else one for each sheet that is not hidden. */
export async function workbookGrids(payload: Payload, wanted?: string): Promise<Grid[]> {
  const archive = await openArchive(payload);
  const main = (await relationships(archive, "")).find(({ type }) => type === "officeDocument")?.path ?? "workbook.xml";
  const parts = await relationships(archive, main);
  const partOf = (kind: string): string | undefined => parts.find(({ type }) => type === kind)?.path;

  const sheets: { name: string; path: string; hidden: boolean }[] = [];
  let from1904 = false;
  await archive.load(main, {
    open(element, attribute) {
      if (element === "workbookPr") from1904 ||= ["1", "true"].includes(attribute("date1904") ?? "");
      const part = element === "sheet" ? parts.find(({ id }) => id === attribute("id")) : undefined;
      if (part?.type !== "worksheet") return;
      sheets.push({ name: attribute("name") ?? "", path: part.path, hidden: /hidden/i.test(attribute("state") ?? "") });
    },
  });
  const chosen = sheets.filter(({ name, hidden }) => (wanted ? name.toLowerCase() === wanted.toLowerCase() : !hidden));
  if (chosen.length === 0) {
    refuseFile(`Set "sheet" to one of the workbook's sheets: ${sheets.map(({ name }) => name).join(", ")}.`);
  }

  const strings = await sharedStrings(archive, partOf("sharedStrings"));
  const styles = await numberStyles(archive, partOf("styles"), from1904);
  return chosen.map(({ name, path }) => ({
    format: { format: "xlsx", sheet: name },
    rows: () => worksheetRows(archive, path, { strings, styles }),
  }));
}

async function relationships(archive: XmlArchive, part: string): Promise<Relationship[]> {
  const { dir, base } = posix.parse(part);
  const found: Relationship[] = [];
  await archive.load(posix.join(dir, "_rels", `${base}.rels`), {
    open(element, attribute) {
      if (element !== "Relationship") return;
      const path = posix.resolve("/", dir, attribute("Target") ?? "").slice(1);
      found.push({ id: attribute("Id"), type: posix.basename(attribute("Type") ?? ""), path });
    },
  });
  return found;
}

async function sharedStrings(archive: XmlArchive, path: string | undefined): Promise<string[]> {
  const strings: string[] = [];
  const content = richText();
  if (path) {
    await archive.load(path, {
      ...content,
      close: (element) => (element === "si" ? strings.push(content.take()) : content.close(element)),
    });
  }
  return strings;
}

/** By the index that a cell's `s` attribute gives. */
async function numberStyles(archive: XmlArchive, path: string | undefined, from1904: boolean): Promise<NumberStyle[]> {
  const codes = new Map<number, string | undefined>();
  const styles: NumberStyle[] = [];
  let inCellFormats = false;
  if (path) {
    await archive.load(path, {
      open(element, attribute) {
        const id = Number(attribute("numFmtId"));
        if (element === "numFmt") codes.set(id, attribute("formatCode")?.slice(0, longestFormatCode));
        if (element === "xf" && inCellFormats) styles.push(numberStyle(id, codes.get(id), from1904));
        inCellFormats ||= element === "cellXfs";
      },
      close(element) {
        inCellFormats &&= element !== "cellXfs";
      },
    });
  }
  return styles;
}
