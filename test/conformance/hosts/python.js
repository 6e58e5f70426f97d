import { join } from "node:path";
import { ROOT } from "../../support/sandbox.js";

/** `node scripts/python.js install` makes the environment that these run in. */
function library(name, order, which) {
  return {
    name,
    order,
    async start(box) {
      const { url, token } = await box.json("start", "--reports-usage");
      const env = { ...box.env, PYTHONPATH: join(ROOT, "python/src") };
      const program = join(ROOT, "python/tests/conformance_host.py");
      return box.spawn(join(ROOT, "python/.venv/bin/python"), [program, which, url, token], { env });
    },
    shell: (command) => ["shell", { command }],
    subagent: {
      *spawn(input) {
        yield [["delegate", { input }]];
      },
    },
    compaction: { tokens: 150_000 },
  };
}

export default [library("OpenAI Agents (Python)", 60, "openai-agents"), library("LangChain (Python)", 61, "langchain")];
