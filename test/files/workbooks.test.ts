import { expect, test } from "vitest";
import { amount, day, id, read, text, weight } from "./reading.ts";
import { styles, workbookOf } from "./workbook-of.ts";

const cellAs = async (field, cell, settings) =>
  (
    await read(
      workbookOf(
        {
          Data: [
            ["ID", field.name],
            ["A", cell],
          ],
        },
        settings,
      ),
      [id, field],
    )
  )[0][1];

test.each([
  ["a date in a built-in format", day, [46085, styles.date], "2026-03-04"],
  ["a date in a custom format", day, [46085, styles.customDate], "2026-03-04"],
  ["a date typed as digits", day, 20260304, "2026-03-04"],
  ["a date in a text field", text, [46085, styles.date], "2026-03-04"],
  ["a time of day", { name: "AT", type: "TIMS" }, ["0.33690972222222221", styles.time], "08:05:09"],
  ["a time stamp", { name: "AT", type: "TIMESTAMP" }, [46085.5, styles.date], "2026-03-04T12:00:00Z"],
  ["a sum with binary noise", amount, ["0.30000000000000004"], "0.30"],
  ["a number that would be ambiguous as text", weight, 1.234, "1.234"],
  ["a number whose format has letters", amount, [2.5, styles.hours], "2.50"],
  ["a code shown with leading zeros", text, [42, styles.zeros], "00042"],
  ["a long integer that a program wrote", { name: "N", type: "INT8" }, ["9007199254740993"], "9007199254740993"],
  ["a number typed as text", amount, "1.234,50-", "-1234.50"],
  ["a formula's result", amount, { xml: "><f>1+1</f><v>2</v>" }, "2.00"],
  ["a truth value", text, { xml: 't="b"><v>1</v>' }, "TRUE"],
  ["markup and escapes", text, "a<b & c_x000D_😀", "a<b & c\r😀"],
  ["character references", text, { xml: 't="inlineStr"><is><t>&#233;&#x1F600;&#128512;</t></is>' }, "é😀😀"],
  [
    "rich text",
    text,
    { xml: 't="inlineStr"><is><r><t>東</t></r><r><t> </t></r><r><t>京</t></r><rPh><t>とう</t></rPh></is>' },
    "東 京",
  ],
  ["a cell that is not stored", amount, null, "0.00"],
])("reads %s", async (_, field, cell, value) => {
  expect(await cellAs(field, cell)).toBe(value);
});

test("counts days from 1904 where the workbook does", async () => {
  expect(await cellAs(day, [44623, styles.date], { properties: 'date1904="1"' })).toBe("2026-03-04");
});

test.each([
  ["a code that has lost digits", text, ["1.23456789012346E+17"], /format the column as text/],
  ["an error in place of a number", amount, { xml: 't="e"><v>#DIV/0!</v>' }, /Line 2, field AMOUNT: is not a number/],
  ["a formula without a result", amount, { xml: "><f>1+1</f>" }, /never calculated/],
  ["a time of day that a date field would lose", day, [46085.5, styles.date], /is not a date/],
])("refuses %s", async (_, field, cell, message) => {
  await expect(cellAs(field, cell)).rejects.toThrow(message);
});

test("finds the sheet and the table in it", async () => {
  const table = (value) => [["Report"], [], [null, "ID", "Text"], [null, "A", value]];
  const book = workbookOf({ Cover: [["Read me"]], Old: table("old"), New: table("new") }, { hidden: ["Old"] });
  expect(await read(book, [id, text])).toEqual([["A", "new"]]);
  expect(await read(book, [id, text], { sheet: "old" })).toEqual([["A", "old"]]);
  await expect(read(book, [id, text], { sheet: "Other" })).rejects.toThrow(/Cover, Old, New/);
  await expect(read(workbookOf({ May: table("a"), June: table("b") }), [id, text])).rejects.toThrow(
    /"sheet".*May, June/,
  );
});

test("refuses a workbook that unpacks past the limit, whether or not it says so", async () => {
  const stating = (size) => {
    const book = workbookOf(
      { Data: [["ID"], ["A"]] },
      { extra: { "xl/strings.xml": `<sst>${"<si/>".repeat(99_999)}</sst>` } },
    );
    book.writeUInt32LE(size, book.lastIndexOf("xl/strings.xml") - 22);
    return book;
  };
  await expect(read(stating(2 ** 31), [id])).rejects.toMatchObject({ code: "limit-exceeded" });
  await expect(read(stating(100), [id])).rejects.toThrow(/too many bytes/);
});

test("says what to do with a damaged or old workbook", async () => {
  await expect(read(workbookOf({ Data: [["ID"]] }).subarray(0, 200), [id])).rejects.toThrow(/not a readable xlsx/);
  await expect(read(Buffer.from("d0cf11e0a1b11ae1", "hex"), [id])).rejects.toThrow(/\.xls workbook/);
});
