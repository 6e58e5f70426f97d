/**
 * Answers a chat request through the model's own template. Every request is treated alike. Once the model begins a call,
 * it picks one of the tools that were offered and writes the required values, and the punctuation is put in for it.
 * `tool_choice: "required"` begins the first call. With `until`, every reply begins with a call until that tool has been
 * called, and text is cut short.
 */

const [OPEN, CLOSE] = ["<tool_call>", "</tool_call>"];
const TEXT_TOKENS_MAX = 400;
const SHORT_TOKENS_MAX = 12;
const VALUE_TOKENS_MAX = 100;
const CALLS_MAX = 8;

export function chat(decoder, Template, until) {
  const template = new Template(decoder.template);
  // SmolLM3's template leaves `tool_calls` out, so earlier calls go into the text as the model wrote them.
  const spelled = ({ content, tool_calls = [], ...message }) => ({
    ...message,
    content: [content, ...tool_calls.map((call) => spell(call.function))].filter(Boolean).join("\n"),
  });
  // It also prints each tool with Python's str(), which this Jinja lacks.
  const listed = (tools) => (decoder.template.includes("tool | string") ? tools.map(asPython) : tools);
  const render = (messages, tools, add_generation_prompt) =>
    template.render({
      messages: messages.map(spelled),
      tools: listed(tools),
      add_generation_prompt,
      enable_thinking: false,
    });

  return async function answer({ messages, tools = [], tool_choice }) {
    const prompt = render(messages, tools, true);
    const reply = new Reply(decoder, prompt, render(messages.slice(0, 1), tools, false));
    const specs = tools.map((tool) => tool.function);
    const decided = messages.some(({ tool_calls = [] }) => tool_calls.some((call) => call.function.name === until));
    const mustCall = tool_choice === "required" || (until && !decided);
    const calls = [];
    let text = "";
    let cut = false;
    while (calls.length < CALLS_MAX) {
      const forced = calls.length === 0 && mustCall;
      const most = until ? SHORT_TOKENS_MAX : TEXT_TOKENS_MAX;
      const next = forced ? { text: OPEN } : await reply.extend((said) => said.includes(OPEN), most);
      reply.said += next.text;
      // The protocol has no place for text after a call.
      if (calls.length === 0) text = next.text.replace(OPEN, "");
      cut = next.cut && calls.length === 0 && !until;
      if (!next.text.includes(OPEN) || specs.length === 0) break;
      calls.push(await reply.call(specs));
    }
    const { said } = reply;
    return { text: text.trim(), calls, said, cut, input: decoder.count(prompt), output: decoder.count(said) };
  };
}

class Reply {
  said = "";

  constructor(decoder, prompt, head) {
    this.extend = (isWhole, most, rule) => decoder.extend(prompt + this.said, { head, isWhole, most, rule });
  }

  async call(specs) {
    this.said += '\n{"name":';
    const name = await this.choice(specs.map((spec) => spec.name));
    this.said += ', "arguments":';
    const args = await this.value({ required: [], ...specs.find((spec) => spec.name === name).parameters });
    this.said += `}\n${CLOSE}`;
    return { name, arguments: JSON.stringify(args) };
  }

  async value(schema = {}) {
    if (schema.enum) return this.choice(schema.enum);
    if (schema.type === "boolean") return this.choice([true, false]);
    if (!schema.required) return this.free();
    const object = {};
    this.said += " {";
    for (const [i, name] of schema.required.entries()) {
      this.said += `${i > 0 ? ", " : ""}${JSON.stringify(name)}:`;
      object[name] = await this.value(schema.properties?.[name] ?? schema.additionalProperties);
    }
    this.said += "}";
    return object;
  }

  async choice(values) {
    const texts = values.map((value) => ` ${JSON.stringify(value)}`);
    const left = (begun) => texts.filter((text) => text.startsWith(begun));
    // The opening quote is a token of its own, and no choice.
    const given = texts.every((text) => text.startsWith(' "')) ? ' "' : "";
    const rule = texts.map((text) => JSON.stringify(text.slice(given.length))).join(" | ");
    this.said += given;
    const { text = "" } =
      texts.length > 1 ? await this.extend((more) => left(given + more).length === 1, VALUE_TOKENS_MAX, rule) : {};
    const [chosen] = left(given + text);
    this.said += chosen.slice(given.length);
    return JSON.parse(chosen);
  }

  /** What is no JSON is sent as text, for the tool to turn down. */
  async free() {
    const { text } = await this.extend((more) => leadingValue(more) !== undefined, VALUE_TOKENS_MAX);
    const value = leadingValue(text) ?? text.trim();
    this.said += ` ${spaced(value)}`;
    return value;
  }
}

function leadingValue(text) {
  for (const { index } of text.matchAll(/[,}]/g)) {
    try {
      return JSON.parse(text.slice(0, index));
    } catch {
      // The mark lies inside the value.
    }
  }
}

function spell({ name, arguments: args }) {
  return `${OPEN}\n${spaced({ name, arguments: JSON.parse(args) })}\n${CLOSE}`;
}

/** With the spaces that these models were trained on. */
function spaced(value) {
  return JSON.stringify(value, null, 1).replace(/,\n */g, ", ").replace(/\n */g, "");
}

function asPython(value) {
  if (typeof value === "string") return value.includes("'") ? JSON.stringify(value) : `'${value}'`;
  if (Array.isArray(value)) return `[${value.map(asPython).join(", ")}]`;
  if (typeof value !== "object" || value === null)
    return { true: "True", false: "False", null: "None" }[value] ?? String(value);
  return `{${Object.entries(value)
    .map((pair) => pair.map(asPython).join(": "))
    .join(", ")}}`;
}
