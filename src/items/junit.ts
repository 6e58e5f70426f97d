import { XMLParser, XMLValidator } from "fast-xml-parser";
import { InputError } from "../protocol/errors.js";
import type { Table } from "./table.js";

interface Element {
  testsuites?: Element[];
  testsuite?: Element[];
  testcase?: Element[];
  failure?: Element[];
  error?: Element[];
  /** Its attributes. */
  $?: Record<string, string>;
  "#text"?: string;
}

const COLUMNS = ["value", "name", "classname", "file", "message", "details"];

/** The tests of a JUnit report that failed or erred. Undefined if it is some other XML. */
export function junitTable(source: string, text: string): Table | undefined {
  if (!/<testsuites?[\s>]/.test(text)) return undefined;
  const validity = XMLValidator.validate(text);
  if (validity !== true)
    throw new InputError(`${source}, line ${validity.err.line}: not valid XML (${validity.err.msg})`);
  const root: Element = new XMLParser({
    ignoreAttributes: false,
    attributesGroupName: "$",
    attributeNamePrefix: "",
    alwaysCreateTextNode: true,
    parseTagValue: false,
    htmlEntities: true,
    // A large report has more than the default number of escapes.
    processEntities: { maxTotalExpansions: Infinity, maxExpandedLength: text.length * 2 },
    isArray: (name, _path, _leaf, isAttribute) => !isAttribute && name !== "$",
  }).parse(text);
  // A test that was run again is listed again.
  const rows = new Map<string, Table["rows"][number]>();
  const visit = ({ testsuites = [], testsuite = [], testcase = [], $: suite }: Element): void => {
    for (const {
      $: { name = "", classname = suite?.name ?? "", file = suite?.file ?? "" } = {},
      failure,
      error,
    } of testcase) {
      const [problem] = failure ?? error ?? [];
      const key = classname && classname !== name ? `${classname}.${name}` : name;
      const cells = [key, name, classname, file, problem?.$?.message ?? "", problem?.["#text"] ?? ""];
      if (problem) rows.set(key, { at: `the test ${key}`, cells });
    }
    for (const inner of [...testsuites, ...testsuite]) visit(inner);
  };
  visit(root);
  return { source, kind: "values", columns: COLUMNS, rows: [...rows.values()] };
}
