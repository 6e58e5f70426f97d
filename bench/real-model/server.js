import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { chat } from "./chat.js";
import { decoder } from "./decode.js";

/** Serves the model on loopback in OpenAI's streaming chat protocol, prints its address, and keeps a transcript. */

const [cache, weights, transcript] = process.argv.slice(2);
const { THREADS = 2, TEMPERATURE = 0, CALL_UNTIL } = process.env;
const load = (name) => import(pathToFileURL(createRequire(join(cache, "package.json")).resolve(name)));
const settings = { threads: Number(THREADS), sampling: { temperature: Number(TEMPERATURE), topP: 0.95, topK: 50 } };
const { Template } = await load("@huggingface/jinja");
const answer = chat(await decoder(await load("node-llama-cpp"), cache, weights, settings), Template, CALL_UNTIL);
let queue = Promise.resolve();
let ids = 0;

async function serve(body, response) {
  const began = performance.now();
  const { text, calls, said, cut, input, output } = await answer(body);
  const { messages, tools = [], tool_choice } = body;
  const since = messages.findLastIndex(({ role }) => role === "assistant" || role === "system");
  const heard = messages.slice(since + 1).map(({ content }) => content);
  const offered = tools.map((tool) => tool.function.name);
  const ms = Math.round(performance.now() - began);
  const record = { ms, first: since < 1, input, output, offered, tool_choice, heard: heard.join("\n"), said };
  appendFileSync(transcript, `${JSON.stringify(record)}\n`);

  const tool_calls = calls.map((call, index) => ({ index, id: `call_${++ids}`, type: "function", function: call }));
  const finish_reason = cut ? "length" : calls.length > 0 ? "tool_calls" : "stop";
  const choices = [{ index: 0, delta: { role: "assistant", content: text, tool_calls }, finish_reason }];
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(`data: ${JSON.stringify({ id: `reply_${++ids}`, choices, usage })}\n\ndata: [DONE]\n\n`);
}

const server = createServer((request, response) => {
  queue = queue
    .then(async () => serve(await json(request), response))
    .catch(({ message }) => response.writeHead(400).end(JSON.stringify({ error: { message } })));
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
