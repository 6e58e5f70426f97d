import type { Tool } from "@modelcontextprotocol/server";
import type { Answer } from "./answers.js";
import { serveTools } from "./serve.js";

/** A program: offers the answers in its argument as tools, on stdio. Pawl's log keeps what is said. */

const answers: Answer[] = JSON.parse(Buffer.from(process.argv[2] ?? "", "base64url").toString());
const item = { type: "string", description: "The item's key" };
const tools = answers.map(({ name, description, data }) => ({
  name,
  description,
  inputSchema: { type: "object", properties: { item, data }, required: data ? ["item", "data"] : ["item"] },
}));
await serveTools("answers", tools as Tool[], () => ({ said: "Recorded." }));
