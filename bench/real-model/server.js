import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { loadModel } from "./decode.js";

/** Serves the model on loopback in OpenAI's streaming chat protocol, prints its address, and keeps a transcript. */

const [cache, weights, transcript] = process.argv.slice(2);
const answer = await loadModel(cache, weights, Number(process.env.THREADS ?? 1));
let queue = Promise.resolve();
let ids = 0;

async function serve(request, response) {
  const body = await json(request);
  const { call, said, input, output } = await answer(body);
  const since = body.messages.findLastIndex(({ role }) => role === "assistant" || role === "system");
  const heard = body.messages.slice(since + 1).map(({ content }) => content);
  const first = !body.messages.some(({ role }) => role === "assistant");
  appendFileSync(transcript, `${JSON.stringify({ at: new Date(), first, input, heard: heard.join("\n"), said })}\n`);

  const id = `call_${++ids}`;
  const made = call && { name: call.name, arguments: JSON.stringify(call.args) };
  const delta = made ? { tool_calls: [{ index: 0, id, type: "function", function: made }] } : { content: said };
  const choices = [{ index: 0, delta: { role: "assistant", ...delta }, finish_reason: made ? "tool_calls" : "stop" }];
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(`data: ${JSON.stringify({ id, choices, usage })}\n\ndata: [DONE]\n\n`);
}

const server = createServer((request, response) => {
  queue = queue
    .then(() => serve(request, response))
    .catch(({ message }) => response.writeHead(400).end(JSON.stringify({ error: { message } })));
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
