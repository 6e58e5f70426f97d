import { type CallToolResult, Server, type Tool } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { asText, type Json, type JsonObject, own } from "../../protocol/json.js";
import { VERSION } from "../../protocol/version.js";
import { INPUTS, KEY, readRows, readTask } from "./task.js";

/** A program: the tools of the task folder that its argument names, on stdio. It never opens the file of labels. */

const folder = process.argv[2] ?? ".";
const { tools, retrievals, actions } = readTask(folder);
const rows = await readRows(folder, INPUTS, Object.values(retrievals).flat());
const accounts = new Map(rows.map(({ key, data }) => [key, data]));

const inputSchema = {
  type: "object",
  properties: { [KEY]: { type: "string" }, action: { type: "string", enum: actions } },
  required: [KEY, "action"],
};
/** The benchmark takes a decision from the last message. A batch needs a call for each one. */
const ADDED = [
  {
    name: "record_analysis",
    description: "Records the action that your analysis of an account arrives at",
    inputSchema,
  },
  { name: "submit_decision", description: "Submits the final action for an account. It can't be undone", inputSchema },
];

function typed(cell: Json): Json {
  const text = asText(cell);
  const word = own<Json>({ True: true, False: false, "": null }, text);
  return word !== undefined ? word : /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(text) ? Number(text) : text;
}

function answer(name: string, args: JsonObject): CallToolResult {
  const said = (value: Json, isError = false): CallToolResult => ({
    content: [{ type: "text", text: asText(value) }],
    isError,
  });
  const id = asText(args[KEY] ?? null);
  const account = accounts.get(id);
  if (!account) return said(`There is no account ${id}.`, true);
  const columns = own(retrievals, name);
  if (columns)
    return said({ [KEY]: id, ...Object.fromEntries(columns.map((column) => [column, typed(account[column] ?? "")])) });
  if (!ADDED.some((tool) => tool.name === name))
    return said("Find the violation type, and take the action that the procedure gives for it.");
  if (!actions.includes(asText(args.action ?? null)))
    return said(`The action must be one of: ${actions.join(", ")}.`, true);
  return said(name === "record_analysis" ? "Recorded." : "Submitted.");
}

const server = new Server({ name: "sop-bench", version: VERSION }, { capabilities: { tools: {} } });
server.setRequestHandler("tools/list", () => ({ tools: [...tools, ...ADDED] as Tool[] }));
server.setRequestHandler("tools/call", ({ params }) => answer(params.name, (params.arguments ?? {}) as JsonObject));
await server.connect(new StdioServerTransport());
