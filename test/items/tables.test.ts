import { expect, test } from "vitest";
import { dateCell, type Options, read, refusal, workbook } from "./support.js";

const clean = 'refund_id,name,note\n007,Zoë,"late, wet"\n003,Bo,\n';
const items = [
  { key: "007", data: { refund_id: "007", name: "Zoë", note: "late, wet" } },
  { key: "003", data: { refund_id: "003", name: "Bo", note: "" } },
];
const semicolons = "refund_id;name;note\n007;Zoë;late, wet\n003;Bo;\n";

test.for<[string, string | Buffer]>([
  ["a clean file", clean],
  ["a byte-order mark", `\ufeff${clean}`],
  ["UTF-16", Buffer.from(`\ufeff${clean}`, "utf16le")],
  ["Windows-1252", Buffer.from(clean, "latin1")],
  ["CRLF", clean.replaceAll("\n", "\r\n")],
  ["mixed line ends", clean.replace("\n", "\r")],
  ["semicolons", semicolons],
  ["tabs", semicolons.replaceAll(";", "\t")],
  ["a sep= line", `sep=:\n${semicolons.replaceAll(";", ":")}`],
  ["a title", `Refunds for March\n${clean}`],
  ["a padded title", `Refunds,,\n,,\n${clean}`],
  ["a title with a comma", `Refunds, March\n${semicolons}`],
  ["notes above the header", `Exported:,today\n# by Ann\n\n${clean}`],
  ["blank rows", clean.replaceAll("\n", "\n\n,,\n  \n")],
  ["a rule under the header", clean.replace("\n", "\n---,---,---\n")],
  ["a repeated header", clean.replace("003", "refund_id,name,note\n003")],
  ["trailing separators", clean.replaceAll("\n", ",\n")],
  ["case and spaces in the header", clean.replace("refund_id,name", " Refund ID ,NAME")],
  ["spaces after separators", 'refund_id, name, note\n007, Zoë, "late, wet"\n003, Bo, \n'],
])("reads the same items from %s", async ([, content]) => {
  expect(await read("a.csv", content)).toEqual(items);
  expect(await read("a.TSV", content, { wanted: ["name"] })).toEqual(items);
});

test.for<[string, Options, object[]]>([
  ["id\n1\n2", {}, [{ id: "1" }, { id: "2" }]],
  ['name\n"Doe, Jane"\nBo', {}, [{ name: "Doe, Jane" }, { name: "Bo" }]],
  ["name\nDoe, Jane\nRoe, Bo", { wanted: ["name"] }, [{ name: "Doe, Jane" }, { name: "Roe, Bo" }]],
  ["Open tickets\n\nid\n1", { key: "id" }, [{ id: "1" }]],
  ["Open tickets\nid\n1", { wanted: ["id"] }, [{ id: "1" }]],
  ["By,Ann\n\nid,n\na,1", { key: "id" }, [{ id: "a", n: "1" }]],
  ["By,Ann\n\nid,n,o,p\na,1,2,3", {}, [{ id: "a", n: "1", o: "2", p: "3" }]],
  [
    "id,tags\na,x;y;z\nb,x;y;z",
    {},
    [
      { id: "a", tags: "x;y;z" },
      { id: "b", tags: "x;y;z" },
    ],
  ],
  ['id,note\r\na,"say ""hi"", ""bye""\r\nthen go"', {}, [{ id: "a", note: 'say "hi", "bye"\nthen go' }]],
  ["refundId\na", { wanted: ["refundId"] }, [{ refundId: "a" }]],
  ["refundId\na", { wanted: ["refund_id", "absent"] }, [{ refund_id: "a" }]],
  ["Refund ID\na", { wanted: ["Refund ID", "refundId"] }, [{ "Refund ID": "a", refundId: "a" }]],
  ["id,Margin $,Margin %\na,1,2", {}, [{ id: "a", "Margin $": "1", "Margin %": "2" }]],
])("reads %j with %j", async ([content, options, expected]) => {
  expect((await read("a.csv", content, options)).map(({ data }) => data)).toEqual(expected);
});

test("a typed key keeps the text of its cell", async () => {
  const found = await read("a.csv", "name,Order No\nBo,007", { key: "order_no", types: { "Order No": "integer" } });
  expect(found).toEqual([{ key: "007", data: { name: "Bo", order_no: 7 } }]);
});

test.for<[string, Options, string]>([
  ["", {}, "a.csv gave no items"],
  ["id,n\n", {}, "a.csv gave no items"],
  ["id,n\na,1\n\n,2", {}, 'a.csv, row 4: the key "id" is blank; fill it in'],
  ["sep=,\nid,n\na,1\na,2", {}, 'a.csv, row 3 and row 4: the key "id" is "a" twice'],
  ["Refund ID\na", { key: "refnd_id" }, 'items.key names "refnd_id", which is not a column; did you mean "refund_id"?'],
  ["id,amount\na,1", { types: { amuont: "number" } }, 'which is not a column; did you mean "amount"?'],
  ["id,Margin $,Margin %\na,1,2", { wanted: ["margin"] }, '"margin" could mean column "Margin $" or "Margin %"'],
  ["id,n,n\na,1,2", {}, 'row 1: two columns are named "n"'],
  ["id,n\na,1,5\nb,2,5", {}, 'row 2: "5" is in column 3, which has no name in row 1'],
  [",name\n0,Bo", { key: "name" }, 'row 2: "0" is in column 1, which has no name in row 1'],
  ["id,n,o\na,1", {}, 'row 2: "a, 1" has 2 of the 3 cells'],
  ['id,n\na,1\nb,"2\nc,3', {}, "row 3: a quoted cell is not closed properly"],
  ["101,Bo\n102,Al", {}, 'row 1: "101" is a value, not a column name; add a header row'],
  ["id,n\na,1\nTotal,1", {}, 'row 3: "Total" looks like a row of totals'],
  ["name\nDoe, Jane\nRoe, Bo", {}, 'row 1: "name" could be a title or the header; set items.key'],
  ["task\nmix, bake, eat\nwash, dry, fold", {}, 'row 1: "task" could be a title or the header'],
  ["Open tickets\n\nid\n1", {}, 'row 1: "Open tickets" could be a title or the header'],
])("refuses %j with %j", async ([content, options, message]) => {
  expect(await refusal(read("a.csv", content, options))).toContain(message);
});

test("a worksheet reads as the same table in CSV does", async () => {
  const rows = [["Refunds for March"], [], ["Refund ID", "Name", "Note"], ["007", "Zoë", "late, wet"], ["003", "Bo"]];
  expect(await read("a.xlsx", workbook({ Empty: [], Refunds: rows }))).toEqual(items);
  expect(await read("a.xlsx", workbook({ Notes: [["Read me"]], Refunds: rows }), { key: "refund_id" })).toEqual(items);
});

const failed = { attributes: 't="e"', xml: "<f>1/0</f><v>#DIV/0!</v>" };

test.for([
  { cell: 1.234, type: undefined, expected: "1.234" },
  { cell: 1.234, type: "number", expected: 1.234 },
  { cell: { attributes: "", xml: "<v>9007199254740993</v>" }, type: undefined, expected: "9007199254740993" },
  { cell: { attributes: 't="b"', xml: "<v>1</v>" }, type: "boolean", expected: true },
  { cell: { attributes: "", xml: "<f>1+1</f><v>2</v>" }, type: "integer", expected: 2 },
  { cell: dateCell(45691), type: "date", expected: "2025-02-03" },
  { cell: dateCell(45691.39583333333), type: undefined, expected: "2025-02-03T09:30:00" },
  { cell: dateCell(0.75), type: undefined, expected: "18:00:00" },
  { cell: failed, type: undefined, expected: "#DIV/0!" },
] as const)("a worksheet's cell of type $type gives $expected", async ({ cell, type, expected }) => {
  const file = workbook({
    Notes: [["x"]],
    Data: [
      ["id", "n"],
      [1, cell],
    ],
  });
  const found = await read("a.xlsx", file, { sheet: "Data", types: type ? { n: type } : {} });
  expect(found).toEqual([{ key: "1", data: { id: "1", n: expected } }]);
});

test.for<[string, Options, Buffer]>([
  ["set items.sheet to one of: Notes, Data", {}, workbook({ Notes: [["x"]], Data: [["id"], [1]] })],
  ['has no sheet "Dat"; did you mean "Data"?', { sheet: "Dat" }, workbook({ Data: [["id"], [1]] })],
  [
    'row 2: "#DIV/0!" in column "n"',
    { types: { n: "number" } },
    workbook({
      Data: [
        ["id", "n"],
        [1, failed],
      ],
    }),
  ],
  ["cell A3: the formula gives #DIV/0!", {}, workbook({ Data: [["id"], [1], [failed]] })],
  [
    "cell B2: the formula has no saved result",
    {},
    workbook({
      Data: [
        ["id", "n"],
        [1, { attributes: "", xml: "<f>1+1</f><v></v>" }],
      ],
    }),
  ],
  ["a.xlsx is not a readable workbook", {}, Buffer.from(clean)],
])("refuses a workbook: %s", async ([message, options, file]) => {
  expect(await refusal(read("a.xlsx", file, options))).toContain(message);
});
