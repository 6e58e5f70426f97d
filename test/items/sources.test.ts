import { join } from "node:path";
import { expect, test } from "vitest";
import { readItems } from "../../src/items/read.js";
import type { Item, ItemsSpec } from "../../src/protocol/items.js";
import { folder, type Options, read, refusal } from "./support.js";

const plain = (...values: (string | number)[]): Item[] => values.map((value) => ({ key: `${value}`, data: { value } }));
const objects: Item[] = [
  { key: "2", data: { Id: 2, tags: ["x"] } },
  { key: "1", data: { Id: 1, ok: null } },
];
const objectLines = objects.map(({ data }) => JSON.stringify(data)).join("\r\n\r\n");
const objectArray = JSON.stringify(
  objects.map(({ data }) => data),
  null,
  2,
);
const big = "9007199254740993";

test.for<[string, string, Item[], Options?]>([
  ["a.txt", "\ufeffb, c\r\n\r\n 007 \r\n", plain("b, c", "007")],
  ["a.txt", "7", plain(7), { types: { value: "integer" } }],
  ["a.json", '["b", 1]', plain("b", 1)],
  ["a.json", objectArray, objects],
  ["a.json", objectLines, objects],
  ["a.jsonl", objectLines, objects],
  ["a.ndjson", objectArray, objects],
  ["a.jsonl", `{"id":${big},"s":"\\" ${big}","x":1.5}`, [{ key: big, data: { id: big, s: `" ${big}`, x: 1.5 } }]],
  ["a.jsonl", '{"id":"a","2024":1}', [{ key: "a", data: { id: "a", 2024: 1 } }]],
  [
    "a.jsonl",
    '{"ID":"a","n":"2"}',
    [{ key: "a", data: { id: "a", n: 2 } }],
    { wanted: ["id"], types: { n: "number" } },
  ],
])("reads %s holding %j", async ([name, content, expected, options]) => {
  expect(await read(name, content, options)).toEqual(expected);
});

test.for([
  ["a.txt", "a\n\na", 'a.txt, line 1 and line 3: the key "value" is "a" twice; remove one'],
  ["a.txt", " \n", "a.txt gave no items"],
  ["a.json", "[]", "a.json gave no items"],
  ["a.json", '{"items":[1]}', 'a.json holds {"items":[1]}, not a list'],
  ["a.json", '[\n{"id":1,}]', "a.json, line 2: not valid JSON"],
  ["a.json", '[{"id":1},2]', "a.json, element 2: 2 is not an object"],
  ["a.json", '[{"id":1},{"n":2}]', 'a.json, element 2: the key "id" is blank'],
  ["a.json", '[{"id":[1]}]', 'a.json, element 1: the key "id" is [1]'],
  ["a.jsonl", '{"id":1}\n{"id"', "a.jsonl, line 2: not valid JSON"],
  ["a.xls", "x", "save it as xlsx or CSV"],
] as const)("refuses %s holding %j", async ([name, content, message]) => {
  expect(await refusal(read(name, content))).toContain(message);
});

function inProject(from: ItemsSpec["from"]): Promise<Item[]> {
  const files = [
    "p/b.ts",
    "p/a.ts",
    "p/.c.ts",
    "p/d.ts/e.md",
    "p/node_modules/m.ts",
    "p/.git/g.ts",
    "node_modules/n.ts",
  ];
  const workspace = folder({ ...Object.fromEntries(files.map((name) => [name, name])), "top.ts": "top" });
  return readItems({ from }, { baseDir: join(workspace, "p"), workspace, env: { WORD: "hello" } });
}

const node = (script: string, ...args: string[]): string[] => [process.execPath, "-e", script, ...args];
const printing = (text: string): string[] => node("console.log(process.argv[1])", text);

test.for<[ItemsSpec["from"], Item[]]>([
  ["a.ts", plain("p/a.ts")],
  [{ glob: "**/*.ts" }, plain("p/.c.ts", "p/a.ts", "p/b.ts")],
  [{ glob: ["*.ts", "a.*", "!b.ts"] }, plain("p/.c.ts", "p/a.ts")],
  [{ glob: "node_modules/*.ts" }, plain("p/node_modules/m.ts")],
  [{ glob: "../**/{top,n,m}.ts" }, plain("top.ts")],
  [{ command: "echo b&& echo a" }, plain("b", "a")],
  [{ command: node("console.log(process.env.WORD + fs.readFileSync('top.ts'))") }, plain("hellotop")],
  [{ command: node("console.log(fs.readFileSync(0).length)") }, plain("0")],
  [{ command: printing("$WORD; x") }, plain("$WORD; x")],
  [{ command: printing("[id].tsx\n{{name}}.md") }, plain("[id].tsx", "{{name}}.md")],
  [{ command: printing('"a"\n"b"') }, plain("a", "b")],
  [{ command: printing(objectArray) }, objects],
  [{ command: printing(objectLines) }, objects],
])("reads from %j", async ([from, expected]) => {
  expect(await inProject(from)).toEqual(expected);
});

test.for<[ItemsSpec["from"], string]>([
  ["absent.csv", "absent.csv does not exist"],
  ["d.ts", "d.ts is a folder"],
  [{ glob: "*.rs" }, "gave no items"],
  [{ command: node("console.log('a'); console.error('no access'); process.exit(3)") }, "status 3:\nno access"],
  [{ command: ["./absent"] }, "could not start"],
  [{ command: [] }, "items.from.command is empty"],
  [{ command: printing("") }, "gave no items"],
  [{ command: printing('[{"id":1},') }, "not valid JSON"],
  [{ command: printing('Fetching\n{"id":1}') }, "line 1: not valid JSON"],
])("refuses %j", async ([from, message]) => {
  expect(await refusal(inProject(from))).toContain(message);
});
