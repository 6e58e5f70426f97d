import { createHash } from "node:crypto";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

/**
 * Tool calls from a model that was not trained to make them. Each message is one call, `tool(name="value")`, or the
 * word that ends the turn. The model picks the tool and writes the values, and the punctuation is put in for it. It is
 * offered every tool at every step. Only a context's first message must be a call: given the choice, it ends its turn at
 * once on a task with no gates, and there is nothing to compare.
 */

const DONE = "Done";
/** As the model's card advises. */
const SAMPLING = { temperature: 0.2, topP: 0.9 };
const VALUE_TOKENS_MAX = 24;
const GUESSED_MAX = 6;

export async function loadModel(cache, modelPath, threads) {
  const entry = createRequire(join(cache, "package.json")).resolve("node-llama-cpp");
  const { getLlama, LlamaGrammarEvaluationState, TokenPredictor } = await import(pathToFileURL(entry));
  const llama = await getLlama({ gpu: false, build: "never", skipDownload: true, maxThreads: threads });
  const model = await llama.loadModel({ modelPath });
  const context = await model.createContext({ contextSize: model.trainContextSize, threads, flashAttention: true });
  const copier = copierOf(TokenPredictor);
  const sequence = context.getSequence({ tokenPredictor: copier });
  const count = (text) => model.tokenize(text, true).length;

  /** Continues `prompt` within a grammar until `settled` gives something. Only what is new in the prompt is computed. */
  async function extend(prompt, rule, settled, copying = false) {
    copier.on = copying;
    const tokens = model.tokenize(prompt, true);
    await sequence.adaptStateToTokens(tokens.slice(0, -1), false);
    const grammar = await llama.createGrammar({ grammar: `root ::= ${rule}` });
    const grammarEvaluationState = new LlamaGrammarEvaluationState({ model, grammar });
    const seed = createHash("sha256").update(prompt).digest().readUInt32LE();
    const made = [];
    const options = { ...SAMPLING, seed, grammarEvaluationState };
    for await (const token of sequence.evaluate(tokens.slice(sequence.nextTokenIndex), options)) {
      made.push(token);
      const outcome = settled(model.detokenize(made), made.length >= VALUE_TOKENS_MAX);
      if (outcome !== undefined) return outcome;
    }
    return settled(model.detokenize(made), true);
  }

  const choose = (prompt, choices) =>
    extend(prompt, choices.map((choice) => JSON.stringify(choice)).join(" | "), (text, last) => {
      const left = choices.filter((choice) => choice.startsWith(text));
      return left.length === 1 || last ? left[0] : undefined;
    });
  const write = (prompt) =>
    extend(
      prompt,
      String.raw`[^"\n]+ "\"" [,)]?`,
      (text, last) => (text.includes('"') || last ? text.split('"')[0] : undefined),
      true,
    );

  return async function answer({ messages, tools = [] }) {
    const specs = tools.map((tool) => tool.function);
    const prompt = render(messages, specs);
    if (count(prompt) > model.trainContextSize - 200) throw new Error("the prompt is longer than the model's window");
    const mayEnd = specs.length === 0 || messages.some(({ role }) => role === "assistant");
    const name = await choose(prompt, [...specs.map((spec) => spec.name), ...(mayEnd ? [DONE] : [])]);
    const spec = specs.find((candidate) => candidate.name === name);
    const args = {};
    for (const key of spec?.parameters.required ?? []) {
      const opened = prompt + spell(name, { ...args, [key]: "" }).slice(0, -2);
      const choices = spec.parameters.properties[key].enum;
      args[key] = await (choices ? choose(opened, choices) : write(opened));
    }
    const said = spec ? spell(name, args) : DONE;
    return { call: spec && { name, args }, said, input: count(prompt), output: count(said) };
  };
}

/** Speculative decoding, which changes only the speed: a value is likely to go on as its first token last did. */
function copierOf(TokenPredictor) {
  return new (class extends TokenPredictor {
    reset({ stateTokens }) {
      this.tokens = [...stateTokens];
    }
    pushTokens(tokens) {
      this.tokens.push(...tokens);
    }
    predictTokens() {
      const from = this.tokens.lastIndexOf(this.tokens.at(-1), -2) + 1;
      return this.on && from > 0 ? this.tokens.slice(from, from + GUESSED_MAX) : [];
    }
  })();
}

function spell(name, args) {
  const pairs = Object.entries(args).map(([key, value]) => `${key}="${value}"`);
  return `${name}(${pairs.join(", ")})`;
}

function render(messages, specs) {
  const list = specs.map(
    ({ name, description, parameters }) => `- ${name}(${(parameters.required ?? []).join(", ")}): ${description}`,
  );
  const manual = `You work by calling tools. Answer with one call, or with "${DONE}" to end your turn. The tools:\n${list.join("\n")}`;
  const system = messages.find(({ role }) => role === "system")?.content;
  const turns = [{ role: "system", text: [system, manual].filter(Boolean).join("\n\n") }];
  for (const { role, content, tool_calls } of messages.filter(({ role }) => role !== "system")) {
    const call = tool_calls?.[0]?.function;
    const text = call ? spell(call.name, JSON.parse(call.arguments)) : content;
    const speaker = role === "assistant" ? role : "user";
    if (turns.at(-1).role === speaker) turns.at(-1).text += `\n${text}`;
    else turns.push({ role: speaker, text });
  }
  return `${turns.map(({ role, text }) => `<|im_start|>${role}\n${text}<|im_end|>\n`).join("")}<|im_start|>assistant\n`;
}
