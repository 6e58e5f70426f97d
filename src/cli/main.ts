#!/usr/bin/env node
import { CommanderError } from "commander";
import { codeOf, InputError, messageOf } from "../protocol/errors.js";
import { program } from "./program.js";

const words = process.argv.slice(2);
const drives = ["run", "resume", "eval", "doctor", "init"].includes(words[0] ?? "");
const split = drives && words.includes("--") ? words.indexOf("--") : words.length;

// `pawl log | head` closes the pipe early. A run must outlive its terminal long enough to stop in order.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => {
    if (codeOf(error) !== "EPIPE" && codeOf(error) !== "EIO") throw error;
  });
}

let code = 0;
try {
  const pawl = await program(words.slice(0, split), words.slice(split + 1), (result) => {
    code = result;
  });
  await pawl.parseAsync(words.slice(0, split), { from: "user" });
} catch (error) {
  if (error instanceof CommanderError) {
    code = error.exitCode === 0 ? 0 : 2;
  } else {
    // A diagnostic starts with its place, where editors look for it.
    console.error(error instanceof InputError && "diagnostics" in error ? error.message : `pawl: ${messageOf(error)}`);
    if (process.env.PAWL_DEBUG) console.error(error);
    // A service manager must be able to tell this from a stop by a rule.
    const followed = words.slice(0, split).some((word) => /^--(follow|poll)(=|$)/.test(word));
    code = error instanceof InputError ? 2 : drives && followed ? 4 : 3;
  }
}
// An interrupted request may still hold a connection open.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write("", flushed))),
);
process.exit(code);
