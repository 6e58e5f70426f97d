import { exec } from "node:child_process";
import { promisify } from "node:util";
import { attachRun } from "pawl";
import { z } from "zod";

/** What the programs share. Each is a user's own agent, with a shell, a way to start a helper, and a way to compact. */

export const run = attachRun(JSON.parse(process.env.RUN));

/** A request this large is cut down to its last exchange. */
export const FULL = 100_000;

export const SHELL = {
  description: "Run a command.",
  schema: z.object({ command: z.string() }),
  run: async ({ command }) => (await promisify(exec)(command)).stdout,
};

/** `work(context, prompt)` runs an agent, and gives its last words. */
export const agentTool = (context, work) => ({
  description: "Start a helper.",
  schema: z.object({ task: z.string() }),
  async run({ task }) {
    const helper = await context.subagent();
    return work(helper, `${task}\n\n${helper.prompt}`);
  },
});
