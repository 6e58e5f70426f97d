import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { post } from "../../client/post.js";

/** A command hook that passes its input to the daemon, for SessionStart, which Claude Code never sends over HTTP. */
const { url, token } = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8"));
console.log(JSON.stringify(await post(url, token, await json(process.stdin))));
