import { describe, expect, test } from "vitest";
import { amount, id, read, text } from "./reading.ts";

const fields = [id, { ...text, label: "Größe (text)" }, amount];
const rows = [
  ["A1", "one", "1.50"],
  ["A2", "two", "2.00"],
];

test.each([
  ["old Mac line ends", "ID,TEXT,AMOUNT\rA1,one,1.5\rA2,two,2\r"],
  ["mixed line ends and blank lines", "ID,TEXT,AMOUNT\r\nA1,one,1.5\n  \n,,\rA2,two,2"],
  ["blanks around cells", 'id , Text , amount\nA1, "one" , 1.5\n A2 , two ,2'],
  ["a label in other case and composition", "ID,GRO\u0308SSE TEXT,AMOUNT\nA1,one,1.5\nA2,two,2"],
  ["a line that names the separator", "sep=~\nID~TEXT~AMOUNT\nA1~one~1.5\nA2~two~2"],
  ["an empty last column", "ID|TEXT|AMOUNT|\nA1|one|1.5|\nA2|two|2|"],
  ["a separator after each row of data", "ID,TEXT,AMOUNT\nA1,one,1.5,\nA2,two,2,"],
  ["formulas that protect text", 'ID,TEXT,AMOUNT\n="A1",one,1.5\n="A2",two,2'],
  ["export details above", "Exported,2026-01-01\nText,all\n\nID,TEXT,AMOUNT,A,B\nA1,one,1.5,,\nA2,two,2,,"],
  ["two files joined", "ID,TEXT,AMOUNT\nA1,one,1.5\n\ufeffID,TEXT,AMOUNT\nA2,two,2"],
  ["no header and decimal commas", "A1;one;1,5\nA2;two;2,0"],
  ["no header and a margin", "\tA1\tone\t1,5\n\tA2\ttwo\t2"],
  ["a Markdown table", "| ID | TEXT | AMOUNT |\n|---|---|--:|\n| A1 | one | 1.5 |\n| A2 | two | 2 |"],
  [
    "a list with two pages",
    "List 1\n\n\tID\tTEXT\tAMOUNT\n\n\tA1\tone\t1,5\nList 2\n\n\tID\tTEXT\tAMOUNT\n\n\tA2\ttwo\t2\n",
  ],
  ["UTF-16 with the high byte first", Buffer.from("\ufeffID,TEXT,AMOUNT\nA1,one,1.5\nA2,two,2", "utf16le").swap16()],
  ["another quote", "ID,TEXT,AMOUNT\n'A1','one',1.5\nA2,two,2", { quote: "'" }],
  ["foreign headings", "Nr,Name,Betrag\nA1,one,1.5\nA2,two,2", { headerRows: 1 }],
  ["headings to pass over", "TEXT,ID,X\nA1,one,1.5\nA2,two,2", { matchBy: "position" }],
  ["a footer", "ID,TEXT,AMOUNT\nA1,one,1.5\nA2,two,2\nTotal,,3.5\n\n2 rows\n", { footerRows: 2 }],
  ["fixed lengths", "A1one   1,5 undeclared\nA2two     2\n", { widths: [2, 4, 5] }],
  ["fixed lengths and a header", "IDTEXTAMOU\nA1one  1,5\nA2two    2\n", { widths: [2, 4, 4] }],
])("reads a file with %s", async (_, file, options) => {
  expect(await read(file, fields, options)).toEqual(rows);
});

test.each([
  ["nothing in it", "\n\n", /is empty/],
  ["a misspelt heading", "ID,TXET,AMOUNT\nA1,one,1", /field TEXT: has no column.*TXET/],
  ["a heading twice", "ID,TEXT,AMOUNT,text\nA1,one,1,two", /heads two columns/],
  ["foreign headings", "Nr,Name,Betrag\nA1,one,1", /looks like a title or header.*"headerRows"/],
  ["a title and no header", "May 2026,,\n,,\nA1,one,1", /looks like a title/],
  ["its header sorted into the data", "A1,one,1\nID,TEXT,AMOUNT\nZ1,two,2", /Line 1 looks like data/],
  ["a separator in an unquoted value", "ID,TEXT,AMOUNT\nA1,one,1,5", /Line 2 has 4 columns instead of 3/],
  ["too few columns and no header", "A1,one\nA2,two", /2 columns for the 3 fields/],
  ["two separators that fit", "a,b,c;d;e\nf,g,h;i;j", /"separator"/],
  ["a quote left open", 'ID,TEXT,AMOUNT\nA1,"one,1\nA2,two,2\n', /Line 2 opens a quote/],
  ["a quote that is not doubled", 'ID,TEXT,AMOUNT\nA1,"a "b" c",1', /Line 2 has text after a closing quote/],
  ["totals", "ID,TEXT,AMOUNT\nA1,one,1\nA2,two,2\nTotal,,3", /Line 4 looks like a row of totals.*"footerRows"/],
  ["a list cut off", "|ID|TEXT|AMOUNT|\n|---|\n|A1|one |    12", /Line 3 is short/],
  ["UTF-16 without its mark", Buffer.from("ID,TEXT,AMOUNT\n", "utf16le"), /"encoding"/],
  ["a bad value after a line break", 'ID,TEXT,AMOUNT\nA1,"a\nb",1\nA2,two,x', /Line 4, field AMOUNT/],
])("refuses a file with %s", async (_, file, message) => {
  await expect(read(file, fields)).rejects.toThrow(message);
});

test("keeps a first row of data whose later rows hold a field's name", async () => {
  expect(await read("A1,one,1\nA2,Amount,2", fields)).toHaveLength(2);
});

test("keeps bars and quotes in the texts of a list", async () => {
  expect(await read('|Rows|1|\n---\n|ID|TEXT |AMOUNT|\n|---|\n|A1|"a|b |     1|\n', fields)).toEqual([
    ["A1", '"a|b', "1.00"],
  ]);
  expect(await read('\tID\tTEXT\tAMOUNT\n\n\tA1\t"a" b\n', fields)).toEqual([["A1", '"a" b', "0.00"]]);
});

test("does not take a table inside a quoted text for a list", async () => {
  const table = "see\n|a|b|c|\n|---|---|---|\n|1|2|3|\n";
  expect(await read(`ID,TEXT,AMOUNT\nA1,"${table}",1\n`, fields)).toEqual([["A1", table, "1.00"]]);
});

test("decodes the characters in which windows-1252 differs from Latin-1", async () => {
  expect(await read(Buffer.from("ID,TEXT\nA,\x80\x96", "latin1"), [id, text], { encoding: "windows-1252" })).toEqual([
    ["A", "€–"],
  ]);
});

test("takes fixed lengths from the fields, counted in characters", async () => {
  const fixed = [
    { ...id, length: 2 },
    { name: "DAY", type: "DATS" },
  ];
  expect(await read("😀A20260304\nB\n", fixed, { format: "fixed" })).toEqual([
    ["😀A", "2026-03-04"],
    ["B", ""],
  ]);
  await expect(read("A 20260304\nB", fixed, { format: "fixed" })).rejects.toThrow(/Line 2 is short/);
  await expect(read("A", fields, { format: "fixed" })).rejects.toThrow(/"widths"/);
});

test("gives columns with one label to the fields with that label in their order", async () => {
  const twins = [id, { ...text, label: "Name" }, { ...text, name: "OTHER", label: "Name" }];
  expect(await read("ID,Name,Name\nA,x,y", twins)).toEqual([["A", "x", "y"]]);
  await expect(read("ID,Name\nA,x", twins, { purpose: "changes" })).rejects.toThrow(/label of several fields/);
});

describe("what a source leaves out, posted changes must not lose", () => {
  test.each(["ID,TEXT,AMOUNT,NOTE\nA1,one,1.5,x", "ID,TEXT,AMOUNT,\nA1,one,1.5,x", "A1,one,1.5,x"])(
    "%j",
    async (file) => {
      expect(await read(file, fields)).toEqual([rows[0]]);
      await expect(read(file, fields, { purpose: "changes" })).rejects.toThrow(/NOTE|column 4/);
    },
  );
});

test.each([
  ["a line without end", "x"],
  ["a quote without end", '"\n'],
])("refuses %s without reading on", async (_, start) => {
  let pieces = 0;
  async function* endless() {
    yield Buffer.from(`ID,TEXT,AMOUNT\n${start}`);
    while (++pieces) yield Buffer.alloc(2 ** 21, start === "x" ? "x" : `${"text".repeat(999)}\n`);
  }
  await expect(read({ size: 2 ** 30, read: endless }, fields)).rejects.toThrow(/Line 2 is over the limit of 40 MiB/);
  expect(pieces).toBeLessThan(25);
});

test("reads a long quoted value with many lines and quotes", async () => {
  const value = `${'é"'.repeat(300_000)}${"\r\nx".repeat(3000)}`;
  expect(await read(`ID,TEXT\nA,"${value.replaceAll('"', '""')}"\n`, [id, text])).toEqual([["A", value]]);
});
