import type { Json, JsonObject } from "../protocol/json.js";
import { shellWord } from "../protocol/shell-word.js";

/** The arguments of the `shell` call that runs this argument vector. */
export function shellArgsOf(argv: readonly Json[]): JsonObject {
  const words = argv.map(String);
  const [program = "", flag = "", script = ""] = words;
  if (words.length === 3 && /(^|[\\/])(ba|z|da)?sh(\.exe)?$/.test(program) && /^-l?c$/.test(flag))
    return { command: script };
  if (/(^|[\\/])(pwsh|powershell)(\.exe)?$/i.test(program) && /^-c(ommand)?$/i.test(words.at(-2) ?? ""))
    return { command: words.at(-1) ?? "", language: "powershell" };
  return { command: words.map((word) => shellWord(word, /^[\w./:,@%+-]+$/)).join(" ") };
}
